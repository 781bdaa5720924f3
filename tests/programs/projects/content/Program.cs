// A project's content files lie beside it as `dotnet publish` leaves them, and its plug-ins load from there.
using System.Reflection;

Directory.SetCurrentDirectory(AppContext.BaseDirectory);
foreach (string name in (string[])["settings.json", "published.txt", "left_out.txt", "data/deep/table.csv"])
    Console.Write($"{name}: {(File.Exists(name) ? File.ReadAllText(name) : "absent\n")}");

Assembly first = Assembly.LoadFrom("plugins/plug_in.dll"), again = Assembly.LoadFrom("plugins/../plugins/plug_in.dll");
Console.WriteLine($"{Run(first)}, {Run(again)}, {first == again} {Path.GetRelativePath(".", first.Location)}");
Console.WriteLine(Assembly.LoadFrom(typeof(Program).Assembly.Location) == typeof(Program).Assembly);

DirectoryInfo elsewhere = Directory.CreateTempSubdirectory();
string copy = Path.Combine(elsewhere.FullName, "copy.dll");
File.Copy("plugins/plug_in.dll", copy);
Console.WriteLine($"{Run(Assembly.LoadFile(copy))}, {Run(Assembly.LoadFile(copy))}");
foreach (string bad in (string[])["plugins/none.dll", "settings.json"])
    try { Assembly.LoadFrom(bad); }
    catch (Exception error) { Console.WriteLine(error.GetType().Name); }
elsewhere.Delete(recursive: true);

static object Run(Assembly plugIn) => plugIn.GetType("PlugIn").GetMethod("Run").Invoke(null, null);
