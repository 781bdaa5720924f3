' What only Visual Basic emits: its runtime library, late binding, On Error, static locals and WithEvents.

Class Tank
    Public Event Overflowed(excess As Integer)
    Public Property Level As Integer

    Public Function Fill(litres As Integer, Optional capacity As Integer = 100) As Integer
        Level += litres
        If Level > capacity Then RaiseEvent Overflowed(Level - capacity)
        Return Level
    End Function
End Class

Module Program
    WithEvents Cistern As New Tank

    Sub Warn(excess As Integer) Handles Cistern.Overflowed
        Static warnings As Integer = 10
        warnings += 1
        Console.WriteLine($"warning {warnings}: {excess} over")
    End Sub

    Sub Resuming(divisor As Integer)
        On Error Resume Next
        Console.WriteLine(1 \ divisor)
        Console.WriteLine($"{Err.Number} {Err.Description}")
    End Sub

    Sub Main()
        Cistern.Fill(120)
        Dim anything As Object = Cistern
        anything.Level = "90"
        Console.WriteLine(anything.Fill(capacity:=95, litres:=7.5))

        Dim left As Object = "12", right As Object = 30
        Console.WriteLine($"{left + right} {left & right} {TypeName(left / right)} {CInt(2.5)} {7 Mod -3} {2 ^ 10}")
        Console.WriteLine($"{UCase(Mid("bare metal", 6))} {InStr("bare metal", "met")} {"pump-07" Like "pump-##"} {Hex(255)}")

        Dim readings(1, 1) As Integer
        readings(1, 1) = 5
        ReDim Preserve readings(1, 3)
        Console.WriteLine($"{UBound(readings, 2)} {readings(1, 1)} {DateAdd(DateInterval.Month, 1, #1/31/2024#):yyyy-MM-dd}")

        For Each bucket In From n In Enumerable.Range(1, 10) Group By Remainder = n Mod 3 Into Total = Sum(n) Order By Total
            Console.WriteLine(bucket)
        Next

        Resuming(0)
        Try
            Console.WriteLine(CByte(Cistern.Level * 3))
        Catch problem As OverflowException When Cistern.Level > 0
            Console.WriteLine(problem.Message)
        End Try
    End Sub
End Module
