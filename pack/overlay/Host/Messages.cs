// The class library's messages, read from each assembly's embedded .resources file with no ResourceManager.

namespace Cilica;

[Overrides("System.SR")]
static class MessageOverrides
{
    public static bool UsingResourceKeys() => FeatureSwitches.UseSystemResourceKeys;

    public static string? GetResourceString(string key) =>
        FeatureSwitches.UseSystemResourceKeys
            ? key
            : Messages.Find(Native.TypeModule(Intrinsics.TargetType().m_handle), key);
}

static unsafe class Messages
{
    sealed class Found(int module, string key, string? text)
    {
        public readonly int Module = module;
        public readonly string Key = key;
        public readonly string? Text = text;
    }

    /// <summary>For code that throws in a loop. Keys are literals, so their identity will do.</summary>
    static readonly Found?[] recent = new Found?[64];

    public static string? Find(int module, string key)
    {
        ref Found? slot = ref recent[(uint)RuntimeHelpers.GetHashCode(key) % (uint)recent.Length];
        if (slot is { } found && found.Module == module && (object)found.Key == key) return found.Text;
        return (slot = new(module, key, Search(module, key))).Text;
    }

    static string? Search(int module, string key)
    {
        for (int index = 1; index <= Native.RowCount(module, Table.ManifestResource); index++)
        {
            var resource = new Row(module, Table.ManifestResource, index);
            string name = resource.Text(Column.ResourceName);
            if (EndsWith(name, ".SR.resources") || EndsWith(name, ".Strings.resources"))
                return Search(Native.ModuleBytes(module, Region.Resource, index, out _), key);
        }
        return null;
    }

    // The library's own comparisons would pull in their vector code for these few characters.
    static bool EndsWith(string text, string end)
    {
        for (int back = 1; back <= end.Length; back++)
            if (back > text.Length || text[^back] != end[^back]) return false;
        return true;
    }

    /// <summary>
    /// The file lists the sorted hashes of its names, where each name is, the names, and then the values.
    /// </summary>
    static string? Search(byte* file, string key)
    {
        var header = new BlobReader(file + 12 + *(int*)(file + 8) + 4, int.MaxValue);
        int count = header.Int32();
        for (int types = header.Int32(); types > 0; types--) header.Take(header.Varint());
        int* hashes = (int*)(file + ((header.Position - file + 7) & ~7)), nameOffsets = hashes + count;
        byte* values = file + nameOffsets[count], names = (byte*)(nameOffsets + count + 1);

        int hash = 5381;
        foreach (char unit in key) hash = hash * 33 ^ unit;
        int low = 0;
        for (int high = count; low < high;)
            if (hashes[(low + high) / 2] < hash) low = (low + high) / 2 + 1; else high = (low + high) / 2;

        for (; low < count && hashes[low] == hash; low++)
        {
            var entry = new BlobReader(names + nameOffsets[low], int.MaxValue);
            int size = entry.Varint();
            if (!Matches((char*)entry.Take(size), size / 2, key)) continue;
            var value = new BlobReader(values + entry.Int32() + 1, int.MaxValue);
            size = value.Varint();
            return Native.DecodeUtf8(value.Take(size), size);
        }
        return null;
    }

    static bool Matches(char* name, int length, string key)
    {
        if (length != key.Length) return false;
        for (int i = 0; i < length; i++)
            if (name[i] != key[i]) return false;
        return true;
    }
}
