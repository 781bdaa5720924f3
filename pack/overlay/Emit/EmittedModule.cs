using System.Runtime.InteropServices;
using System.Text;

namespace Cilica;

/// <summary>The module of an <c>AssemblyBuilder</c>. The runtime holds its rows, as it would hold a file's.</summary>
sealed class EmittedModule(int number)
{
    public const int GlobalType = (int)Table.TypeDef << 24 | Modules.GlobalType;

    public readonly int Number = number;

    /// <summary>The assembly that each AssemblyRef row stands for.</summary>
    readonly List<RuntimeAssembly> references = [];
    HashSet<int>? createdTypes;

    public static EmittedModule Of(QCallModule module) => AssemblyState.Of((int)module._module)!.Emitted!;

    public Row this[int token] => new(Number, token);

    /// <summary>See <see cref="Native.AddRow"/>.</summary>
    public int Add(Table table, int parent, params ReadOnlySpan<int> cells) =>
        Native.AddRow(Number, table, parent, ref MemoryMarshal.GetReference(cells), cells.Length);

    public void Set(int token, int column, int value) => Native.SetCell(Number, token, column, value);

    public void AddFlags(int token, int column, int flags) => Set(token, column, this[token][column] | flags);

    /// <summary>Adds a row for <paramref name="parent"/>, or changes the one that the table has for it.</summary>
    public void Put(Table table, int keyColumn, int parent, params ReadOnlySpan<int> cells)
    {
        Row known = this[parent].Referrer(table, keyColumn);
        if (known.IsNil) Add(table, parent, cells);
        for (int column = 0; !known.IsNil && column < cells.Length; column++) Set(known.Token, column, cells[column]);
    }

    public int Blob(ReadOnlySpan<byte> bytes, bool isWritable = false) =>
        Native.AddItem(Number, ref MemoryMarshal.GetReference(bytes), bytes.Length, isWritable);

    public int Text(string? text) => string.IsNullOrEmpty(text) ? 0 : Blob(Encoding.UTF8.GetBytes(text));

    /// <summary>The cells for the two parts of a type's dotted name.</summary>
    public (int Name, int Namespace) TypeName(string name)
    {
        int dot = name.LastIndexOf('.');
        if (dot > 0 && name[dot - 1] == '.') dot--;
        return dot <= 0 ? (Text(name), 0) : (Text(name[(dot + 1)..]), Text(name[..dot]));
    }

    public void MarkCreated(int type)
    {
        Native.CompleteType(Number, type);
        lock (this) (createdTypes ??= []).Add(type);
    }

    public bool IsCreated(int type)
    {
        lock (this) return createdTypes?.Contains(type) == true;
    }

    /// <summary>The AssemblyRef row for a module. It is bound at once, so no name has to find that.</summary>
    public int Reference(int module)
    {
        RuntimeAssembly assembly = Modules.Get(module).m_runtimeAssembly;
        lock (this)
        {
            for (int index = 0; index < references.Count; index++)
                if ((object)references[index] == assembly) return (int)Table.AssemblyRef << 24 | index + 1;
            if (assembly.IsCollectible && Number < Layout.FirstCollectibleModule)
                throw new NotSupportedException("A non-collectible assembly may not reference a collectible assembly.");
            var definition = new Row(module, Table.Assembly, 1);
            byte[] key = definition.Blob(1 + Column.AssemblyRefKey).ToArray();
            int flags = key.Length == 0 ? 0 : (int)AssemblyNameFlags.PublicKey;
            int token = Add(Table.AssemblyRef, 0, definition[1], definition[2], definition[3], definition[4], flags,
                Blob(key), Text(assembly.GetSimpleName()));
            references.Add(assembly);
            Native.BindReference(Number, token, module);
            return token;
        }
    }

    /// <summary>The module that one of its AssemblyRef rows stands for.</summary>
    public int Referenced(Row reference)
    {
        lock (this) return (int)references[reference.Number - 1].m_assembly;
    }

    /// <summary>This assembly or one that it refers to.</summary>
    public RuntimeAssembly? FindAssembly(string? name)
    {
        RuntimeAssembly own = Modules.Get(Number).m_runtimeAssembly;
        lock (this) return own.GetSimpleName() == name ? own : references.Find(other => other.GetSimpleName() == name);
    }
}
