// The tables and heaps of the image's modules and then the plug-ins', which are numbered from 0.

using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilica;

static unsafe partial class Native
{
    [MethodImpl(InternalCall)] public static extern int ModuleCount();
    [MethodImpl(InternalCall)] public static extern int MainModule();
    /// <summary>The module of the assembly with this simple name, or -1.</summary>
    [MethodImpl(InternalCall)] public static extern int FindModule(string name);
    /// <summary>Adds a plug-in, and gives its module.</summary>
    [MethodImpl(InternalCall)]
    public static extern int LoadModule(ref byte bytes, int length, ref byte symbols, int symbolsLength);
    /// <summary>The top-level type with this name, through any forwarders.</summary>
    [MethodImpl(InternalCall)] public static extern RuntimeType? FindType(int module, string @namespace, string name);
    [MethodImpl(InternalCall)] public static extern void InitializeModule(int module);
    [MethodImpl(InternalCall)] public static extern int EntryPoint(int module);
    [MethodImpl(InternalCall)] public static extern int RowCount(int module, Table table);
    /// <summary>A token if the column points at rows, and otherwise the number or heap offset in the cell.</summary>
    [MethodImpl(InternalCall)] public static extern int Cell(int module, int token, int column);
    /// <summary>
    /// The first row past <paramref name="after"/> whose cell points at <paramref name="target"/>, or 0.
    /// </summary>
    [MethodImpl(InternalCall)] public static extern int FindRow(int module, int after, int column, int target);
    /// <summary>The row of <paramref name="table"/> whose list holds <paramref name="member"/>.</summary>
    [MethodImpl(InternalCall)] public static extern int ListOwner(int module, Table table, int column, int member);
    [MethodImpl(InternalCall)]
    public static extern byte* ModuleBytes(int module, Region region, int offset, out int length);
}
