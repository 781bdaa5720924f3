// The properties of the program's runtimeconfig.json. They stay in the image, so a program pays only for those it
// reads.

namespace Cilica;

[Overrides(typeof(AppContext))]
static unsafe class AppContextOverrides
{
    public static object? GetData(string name)
    {
        ArgumentNullException.ThrowIfNull(name);
        if (AppContext.s_dataStore is { } changed)
            lock (changed)
                if (changed.TryGetValue(name, out object? value)) return value;
        return FindProperty(name);
    }

    static string? FindProperty(string name)
    {
        var section = new BlobReader(Native.Configuration(out int length), length);
        while (section.Remaining > 0)
        {
            int size = section.Int32();
            bool isWanted = Native.DecodeUtf8(section.Take(size), size) == name;
            size = section.Int32();
            byte* value = section.Take(size);
            if (isWanted) return Native.DecodeUtf8(value, size);
        }
        return null;
    }
}
