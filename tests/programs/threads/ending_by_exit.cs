// Environment.Exit on another thread ends the program while Main and a foreground thread are busy.
// test status: 7
using System;
using System.Threading;

AppDomain.CurrentDomain.ProcessExit += (_, _) => Console.WriteLine($"exit event, status {Environment.ExitCode}");
var busy = new CountdownEvent(2);
new Thread(() =>
{
    busy.Signal();
    while (true) GC.KeepAlive(new byte[100]);
}).Start();
new Thread(() =>
{
    busy.Wait();
    Environment.Exit(7);
}).Start();
try
{
    busy.Signal();
    while (true) { }
}
finally
{
    Console.WriteLine("a finally clause ran");
}
