//! How the cost of compiling a method grows with the number of its locals.

use super::Bench;
use anyhow::Result;

const COUNTS: [usize; 2] = [100, 1000];

/// A method declares all its locals, then updates each, and then adds them up. In these texts, `#` is a local's number
/// and `@` that of another.
struct Shape {
    name: &'static str,
    declare: &'static str,
    update: &'static str,
    value: &'static str,
    /// What stands before and after all the updates.
    around: [&'static str; 2],
}

const PLAIN: Shape =
    Shape { name: "", declare: "int v# = data[#];", update: "v# += v@ ^ #;", value: "v#", around: ["", ""] };
const BRANCHING: Shape = Shape { update: "if (v@ > data[#]) v# = Call(v@);", ..PLAIN };

const SHAPES: [Shape; 10] = [
    Shape { name: "live at once", ..PLAIN },
    Shape {
        name: "short-lived",
        declare: "int v# = Call(#); if (v# > sum) sum = Call(v#);",
        update: "",
        value: "0",
        ..PLAIN
    },
    Shape { name: "across branches", ..BRANCHING },
    Shape { name: "across calls", update: "v# += Call(v@);", ..PLAIN },
    Shape { name: "across speculated calls", update: "v# += target.Call(v@);", ..PLAIN },
    Shape { name: "round a loop", around: ["for (int i = 0; i < data[0]; i++) {", "}"], ..BRANCHING },
    Shape { name: "in one try block", around: ["try {", "} catch (Exception) { sum++; }"], ..BRANCHING },
    Shape { name: "in many try blocks", update: "try { v# += Call(v@); } catch (Exception) { v@++; }", ..PLAIN },
    Shape {
        name: "structs",
        declare: "(int A, int B) v# = (data[#], #);",
        update: "if (v@.A > v#.B) v#.A = Call(v@.B);",
        value: "v#.A + v#.B",
        ..PLAIN
    },
    Shape {
        name: "references",
        declare: "int[] v# = Pick(data);",
        update: "if (v@.Length > #) v# = Pick(v@);",
        value: "v#.Length",
        ..PLAIN
    },
];

/// In mode `jit` a method's first call lowers and compiles it.
const HARNESS: &str = r#"
using System.Diagnostics;
using System.Runtime.CompilerServices;

class Target { public virtual int Call(int value) => Cases.Call(value); }

static partial class Cases
{
    [MethodImpl(MethodImplOptions.NoInlining)] public static int Call(int value) => value + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int[] Pick(int[] data) => data;

    static double Time(Func<int[], Target, int> method)
    {
        var (data, target, start) = (new int[1 << 16], new Target(), Stopwatch.GetTimestamp());
        method(data, target);
        return Stopwatch.GetElapsedTime(start).TotalNanoseconds;
    }

    static void Compare(string name, int count, params Func<int[], Target, int>[] methods)
    {
        // The first is tiny, and loads what the others use.
        Time(methods[0]);
        double small = Time(methods[1]), large = Time(methods[2]);
        Console.WriteLine($"  {count} locals, {name}: {small / count:F0} instructions each; ten times as many cost {large / small:F1} times as much");
    }
}
"#;

impl Shape {
    fn method(&self, name: &str, count: usize) -> String {
        let for_each = |text: &str| -> String {
            let other = |index: usize| ((index * 7 + 3) % count).to_string();
            (0..count).map(|index| text.replace('#', &index.to_string()).replace('@', &other(index)) + "\n").collect()
        };
        let (declarations, updates) = (for_each(self.declare), for_each(self.update));
        let ([before, after], total) = (self.around, for_each(&format!("sum += {};", self.value)));
        let body = format!("int sum = 0;\n{declarations}{before}\n{updates}{after}\n{total}return sum;");
        format!("static int {name}(int[] data, Target target) {{\n{body}\n}}\n")
    }
}

pub fn scaling(bench: &Bench, options: &str) -> Result<()> {
    let (mut methods, mut calls) = (String::new(), String::new());
    let [small, large] = COUNTS;
    for (number, shape) in SHAPES.iter().enumerate() {
        for (size, count) in [("Tiny", 2), ("Small", small), ("Large", large)] {
            methods += &shape.method(&format!("{size}{number}"), count);
        }
        calls += &format!("Compare({:?}, {small}, Tiny{number}, Small{number}, Large{number});\n", shape.name);
    }
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("many_locals.cs");
    std::fs::write(&path, format!("{HARNESS}partial class Cases {{\nstatic void Main() {{\n{calls}}}\n{methods}}}\n"))?;
    print!("{}", String::from_utf8_lossy(&bench.succeed(&path, options)?.stdout));
    Ok(())
}
