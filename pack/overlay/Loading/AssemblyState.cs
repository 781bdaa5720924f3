namespace Cilica;

/// <summary>What the overlay knows of an assembly that is not simply in the default context.</summary>
sealed class AssemblyState
{
    /// <summary>Set if the assembly is collectible.</summary>
    public Loader? Loader;
    /// <summary>Null for the default one.</summary>
    public LoadContext? Context;
    /// <summary>The file that a context loaded it from.</summary>
    public string? Path;
    /// <summary>Set if <c>AssemblyBuilder</c> made it.</summary>
    public EmittedModule? Emitted;

    /// <summary>Its context already had one of its name, so the program never sees it.</summary>
    public bool IsRefused;

    // CoreCLR keeps a collectible assembly's allocator in this field. The library only locks what it holds.
    public static AssemblyState? Of(RuntimeAssembly assembly) => assembly.m_syncRoot as AssemblyState;

    public static AssemblyState? Of(int module) => Of(Modules.Get(module).m_runtimeAssembly);

    /// <summary>For an assembly that has just been added.</summary>
    public static AssemblyState Attach(RuntimeAssembly assembly, LoadContext? context)
    {
        AssemblyState state = Of(assembly) ?? new();
        state.Context = context;
        assembly.m_syncRoot = state;
        return state;
    }
}
