using System.Reflection;

[assembly: AssemblyTitle("System.IO.Ports for programs on Cilica")]
[assembly: AssemblyVersion("10.0.0.0")]
