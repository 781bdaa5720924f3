module Circuit

type Part =
    | Resistor of ohms: float
    | Series of Part list
    | Parallel of Part * Part

type Board = { Name: string; Parts: Map<string, Part>; Revision: int option }

let rec resistance part =
    match part with
    | Resistor ohms -> ohms
    | Series parts -> List.sumBy resistance parts
    | Parallel(a, b) -> 1.0 / (1.0 / resistance a + 1.0 / resistance b)
