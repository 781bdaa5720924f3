using System.Runtime.InteropServices;

namespace Cilica;

/// <summary>A handle's descriptor, which cannot be closed, and so reused, until this is disposed.</summary>
readonly ref struct Descriptor
{
    readonly SafeHandle handle;

    public Descriptor(SafeHandle handle)
    {
        bool isHeld = false;
        handle.DangerousAddRef(ref isHeld);
        this.handle = handle;
    }

    public void Dispose() => handle.DangerousRelease();

    public static implicit operator int(Descriptor descriptor) => (int)descriptor.handle.handle;
}
