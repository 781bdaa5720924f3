// FileSystemWatcher's calls, which are those of Linux's inotify.

extern alias System_IO_FileSystem_Watcher;

using System.Runtime.InteropServices;
using Microsoft.Win32.SafeHandles;
using static Cilica.Errno;
using Watcher = System_IO_FileSystem_Watcher::Interop;

namespace Cilica;

[Overrides(typeof(Watcher.Sys))]
static unsafe class WatcherOverrides
{
    public static SafeFileHandle INotifyInit()
    {
        var handle = new SafeFileHandle();
        handle.SetHandle((nint)Check(FileService.OpenWatcher()));
        return handle;
    }

    public static int INotifyAddWatch(SafeFileHandle handle, string path, uint mask)
    {
        using Descriptor watcher = new(handle);
        return (int)Check(FileService.AddWatch(watcher, path, mask));
    }

    public static int INotifyRemoveWatch_private(SafeFileHandle handle, int watch)
    {
        using Descriptor watcher = new(handle);
        return (int)Check(FileService.RemoveWatch(watcher, watch));
    }

    public static int Read(SafeHandle handle, byte* buffer, int length)
    {
        using Descriptor watcher = new(handle);
        long result;
        do result = FileService.AwaitEvents(watcher);
        while (result == -Interrupted);
        return (int)Check(result < 0 ? result : FileService.ReadEvents(watcher, new(buffer, length)));
    }

    /// <summary>The watcher waits for the second half of a move, which is always queued with the first.</summary>
    public static Watcher.Error Poll(
        SafeHandle handle, Watcher.PollEvents wanted, int timeout, out Watcher.PollEvents triggered)
    {
        using Descriptor watcher = new(handle);
        triggered = FileService.HasEvents(watcher) > 0 ? Watcher.PollEvents.POLLIN : Watcher.PollEvents.POLLNONE;
        return Watcher.Error.SUCCESS;
    }
}
