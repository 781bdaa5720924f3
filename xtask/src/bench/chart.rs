//! Draws each workload's instructions as a share of .NET's, in steady state and on the first run.

use super::apps::Row;

const LABELS: f64 = 90.0;
const BARS: f64 = 480.0;
const TOP: f64 = 50.0;
const ROW: f64 = 32.0;

pub fn draw(rows: &[Row]) -> String {
    let shown = |row: &Row| [(row.shares[2], "#1f6fb2"), (row.shares[0], "#d98324")];
    let scale = BARS / rows.iter().flat_map(shown).fold(1.0, |most, (share, _)| share.max(most));
    let (width, height, peer) = (LABELS + BARS + 50.0, TOP + ROW * rows.len() as f64, LABELS + scale);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='{LABELS}' y='20'>AArch64 instructions as a share of .NET's on x86-64: <tspan fill='#1f6fb2'>steady</tspan> \
         and <tspan fill='#d98324'>first run</tspan></text>\n\
         <path d='M{peer:.1} 42V{height}' stroke='black' stroke-dasharray='3'/>\n\
         <text x='{peer:.1}' y='38' text-anchor='middle'>.NET 10</text>\n"
    );
    for (index, row) in rows.iter().enumerate() {
        let top = TOP + ROW * index as f64;
        svg += &format!("<text x='{}' y='{}' text-anchor='end'>{}</text>\n", LABELS - 8.0, top + 16.0, row.workload);
        for (y, (share, colour)) in [top, top + 13.0].into_iter().zip(shown(row)) {
            let length = share * scale;
            svg += &format!("<rect x='{LABELS}' y='{y}' width='{length:.1}' height='12' fill='{colour}'/>\n");
            svg += &format!("<text x='{:.1}' y='{}'>{share:.2}</text>\n", LABELS + length + 5.0, y + 10.0);
        }
    }
    svg + "</svg>\n"
}
