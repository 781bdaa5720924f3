using System.Reflection;
using System.Runtime.CompilerServices;

[assembly: AssemblyTitle("Pins, buses and interrupts for programs on Cilica")]
[assembly: AssemblyVersion("1.0.0.0")]
[assembly: InternalsVisibleTo("System.IO.Ports")]
