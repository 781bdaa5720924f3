// What a program can ask about itself and its machine has a value that fits the rest.
// test options: --env 'GREETING=hello, "wörld" = 1' --env EMPTY=
using System.Diagnostics;
using System.Reflection;
using System.Runtime.InteropServices;

Console.WriteLine(Environment.GetEnvironmentVariable("GREETING") is null or "hello, \"wörld\" = 1");
Console.WriteLine($"{Environment.MachineName.Length > 0} {Environment.UserName.Length > 0} {Environment.ProcessId > 0}");
Console.WriteLine(Directory.Exists(Environment.GetFolderPath(Environment.SpecialFolder.UserProfile)));
string location = typeof(Program).Assembly.Location;
Console.WriteLine($"{Path.GetDirectoryName(location) + "/" == AppContext.BaseDirectory} {File.Exists(typeof(object).Assembly.Location)}");
Console.WriteLine($"{AssemblyName.GetAssemblyName(location).Name == typeof(Program).Assembly.GetName().Name} {FileVersionInfo.GetVersionInfo(location).FileVersion}");

using Process self = Process.GetCurrentProcess();
Console.WriteLine($"{self.Id == Environment.ProcessId} {self.ProcessName.Length > 0} {self.HasExited} {self.WorkingSet64 > 0} {self.PrivateMemorySize64 > 0}");
Console.WriteLine($"{(DateTime.Now - self.StartTime).TotalHours is >= 0 and < 1} {self.TotalProcessorTime > TimeSpan.Zero}");

using (PosixSignalRegistration.Create(PosixSignal.SIGTERM, _ => { })) Console.CancelKeyPress += (_, _) => { };
try { PosixSignalRegistration.Create((PosixSignal)9, _ => { }); }
catch (IOException error) { Console.WriteLine(error.Message); }
