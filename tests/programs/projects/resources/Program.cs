// Embedded files and a ResourceManager's strings.
using System.Reflection;
using System.Resources;

Assembly own = typeof(Program).Assembly;
Console.WriteLine($"{own.FullName}: {string.Join(", ", own.GetManifestResourceNames().Order())}");
using (var pins = new StreamReader(own.GetManifestResourceStream("Panel.pins.csv")!)) Console.Write(pins.ReadToEnd());
Console.WriteLine($"{own.GetManifestResourceStream("missing") is null} {own.GetManifestResourceInfo("Panel.pins.csv")!.ResourceLocation}");

var labels = new ResourceManager("Panel.Labels", own);
Console.WriteLine($"{string.Format(labels.GetString("Ready")!, 21)} {labels.GetString("Missing") is null}");
