using System.Runtime.InteropServices;
using System.Threading;

namespace Cilica;

/// <summary>
/// The anchor of a dynamic method, a collectible assembly or a collectible context, whose types and code live as long as
/// this object does. Only <see cref="Native.NewLoader"/> makes one, and the runtime uses its first two fields.
/// </summary>
[StructLayout(LayoutKind.Explicit)]
sealed class Loader
{
#pragma warning disable CS0169 // The runtime reads and writes them.
    [FieldOffset(0)] readonly object? kept;
    [FieldOffset(8)] readonly nint descriptor;
#pragma warning restore CS0169

    /// <summary>The resolver of a dynamic method, or else the <see cref="LoadContext"/> of the assemblies.</summary>
    [FieldOffset(16)] public object? Owner;

    [FieldOffset(24)] LoaderAllocator? allocator;
    [FieldOffset(32)] Dictionary<int, RuntimeModule>? modules;

    Loader() { }

    /// <summary>Where the library's reflection caches the instantiations that must not outlive this.</summary>
    public LoaderAllocator Allocator
    {
        get
        {
            if (allocator is not null) return allocator;
            // Its constructor would make an object whose finalizer calls CoreCLR.
            var created = (LoaderAllocator)Native.NewObject(((RuntimeType)typeof(LoaderAllocator)).m_handle);
            created.m_slots = [this];
            return Interlocked.CompareExchange(ref allocator, created, null) ?? created;
        }
    }

    public RuntimeModule Module(int number)
    {
        lock (this)
        {
            if ((modules ??= []).TryGetValue(number, out RuntimeModule? known)) return known;
            RuntimeModule module = Modules.Create(number);
            module.m_runtimeAssembly.m_syncRoot = new AssemblyState { Loader = this, Context = Owner as LoadContext };
            return modules[number] = module;
        }
    }
}
