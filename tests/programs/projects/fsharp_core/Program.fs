// test gap: MakeGeneric
// test long --mode aot-only -X aot.record=trial: aot.methods > 0, interp.methods == 0
// FSharp.Core's heavier parts: structured formatting, reflection, quotations and structural comparison.

open Circuit
open FSharp.Linq.RuntimeHelpers
open FSharp.Reflection

let divider = Series [ Resistor 100.0; Parallel(Resistor 200.0, Resistor 200.0) ]
let board = { Name = "probe"; Parts = Map [ "R1", divider; "R2", Resistor 47.0 ]; Revision = Some 2 }

printfn "%A" board
printfn "%8.2f|%-6s|%04x|%b" (resistance divider) board.Name 255 (board = { board with Revision = Some 2 })
printfn "%A" (set [ divider; Resistor 2.0; Resistor 1.0 ] |> Seq.map resistance |> Seq.pairwise |> Seq.toArray)
printfn "%A" [ for case in FSharpType.GetUnionCases typeof<Part> -> case.Name, case.GetFields().Length ]

let square = <@ fun (x: int) -> x * x + 1 @>
printfn "%A = %A" square (LeafExpressionConverter.EvaluateQuotation <@ (%square) 6 @>)
printfn "%A" (List.fold (*) 1I [ 1I .. 25I ])

try
    Map.find "R3" board.Parts |> ignore
with error ->
    printfn "%s" error.Message
