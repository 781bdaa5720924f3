//! Draws each workload's instructions as a share of Mono's, with gcc's beneath.

use super::workloads::Row;

const LABELS: f64 = 90.0;
const BARS: f64 = 480.0;
const TOP: f64 = 50.0;
const ROW: f64 = 26.0;

pub fn draw(rows: &[Row]) -> String {
    let scale = BARS / rows.iter().filter_map(Row::against_mono).fold(1.0, f64::max);
    let (width, height, mono) = (LABELS + BARS + 50.0, TOP + ROW * rows.len() as f64, LABELS + scale);
    let bar = |y: f64, thickness: u32, share: f64, colour: &str| {
        format!("<rect x='{LABELS}' y='{y}' width='{:.1}' height='{thickness}' fill='{colour}'/>\n", share * scale)
    };
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='{LABELS}' y='20'>Steady-state instructions as a share of Mono's: <tspan fill='#1f6fb2'>Cilica</tspan> \
         and <tspan fill='#777'>gcc -O2</tspan></text>\n\
         <path d='M{mono:.1} 42V{height}' stroke='black' stroke-dasharray='3'/>\n\
         <text x='{mono:.1}' y='38' text-anchor='middle'>Mono</text>\n"
    );
    for (index, row) in rows.iter().enumerate() {
        let (y, share) = (TOP + ROW * index as f64, row.steady / row.mono);
        svg += &format!("<text x='{}' y='{}' text-anchor='end'>{}</text>\n", LABELS - 8.0, y + 11.0, row.workload);
        svg += &bar(y, 14, share, "#1f6fb2");
        svg += &format!("<text x='{:.1}' y='{}'>{share:.2}</text>\n", LABELS + share * scale + 5.0, y + 11.0);
        svg.extend(row.gcc.map(|gcc| bar(y + 15.0, 5, gcc / row.mono, "#999")));
    }
    svg + "</svg>\n"
}
