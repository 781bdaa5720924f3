// The console's writers and streams, environment variables, clocks, locks and the end of the process.
using System;
using System.Diagnostics;
using System.IO;
using System.Text;
using System.Threading;

AppDomain.CurrentDomain.ProcessExit += (_, _) => Console.WriteLine($"exiting with {Environment.ExitCode}");

Console.WriteLine("plain é € 😀");
foreach (char unit in "😀!") Console.Write(unit);
Console.WriteLine();
Console.WriteLine((string)null);
Console.WriteLine("xyz".ToCharArray(), 1, 2);
Console.WriteLine(1.5m);
Console.Out.WriteLine(new StringBuilder("built"));
Console.Out.WriteLineAsync("done at once").GetAwaiter().GetResult();
Console.ForegroundColor = ConsoleColor.Red;
Console.Out.NewLine = "|\n";
Console.WriteLine("own ending");
Console.Out.NewLine = "\n";
Console.ResetColor();

TextWriter original = Console.Out;
var captured = new StringWriter();
Console.SetOut(captured);
Console.WriteLine("captured");
Console.SetOut(original);
Console.Write(captured.ToString().ToUpperInvariant());
using (var writer = new StreamWriter(Console.OpenStandardOutput())) writer.WriteLine("through a stream");
Console.OutputEncoding = Encoding.UTF8;
Console.WriteLine($"ü {Console.Out.Encoding.WebName}");

Environment.SetEnvironmentVariable("BOARD", "virt");
Console.WriteLine($"{Environment.GetEnvironmentVariable("BOARD")} {Environment.ExpandEnvironmentVariables("%BOARD%")} {Environment.GetEnvironmentVariable("NO_SUCH_NAME") is null} {Environment.GetCommandLineArgs().Length}");

var watch = Stopwatch.StartNew();
DateTime start = DateTime.UtcNow;
Thread.Sleep(2);
Console.WriteLine($"{watch.ElapsedMilliseconds >= 2} {DateTime.UtcNow > start} {Guid.NewGuid() != Guid.NewGuid()} {Random.Shared.NextInt64() != new Random().NextInt64()} {new Random(7).Next(1000)}");

object gate = new();
lock (gate) lock (gate) Console.Write($"{Monitor.IsEntered(gate)} {Monitor.Wait(gate, 1)} ");
lock (new Lock()) Console.WriteLine(Monitor.IsEntered(gate));
try { Monitor.Exit(gate); }
catch (SynchronizationLockException error) { Console.WriteLine(error.Message); }

try { Environment.Exit(0); }
finally { Console.WriteLine("not reached"); }
