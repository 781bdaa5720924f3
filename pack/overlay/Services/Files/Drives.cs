// DriveInfo. There are two drives: the root, and /tmp.

extern alias System_IO_FileSystem_DriveInfo;

using Drives = System_IO_FileSystem_DriveInfo::Interop;

namespace Cilica;

[Overrides(typeof(Drives.Sys))]
[Overrides(typeof(Interop.Sys))]
static class DriveOverrides
{
    public static string[] GetAllMountPoints() => FileService.VolumeFormat("/", []) < 0 ? [] : ["/", "/tmp"];

    public static int GetSpaceInfoForMountPoint(string path, out Drives.Sys.MountPointInformation space)
    {
        long free = Errno.Check(FileService.VolumeSpace(path, out ulong total));
        space = new() { AvailableFreeSpace = (ulong)free, TotalFreeSpace = (ulong)free, TotalSize = total };
        return free < 0 ? -1 : 0;
    }

    public static Drives.Error GetFileSystemTypeNameForMountPoint(string path, out string format)
    {
        Span<char> name = stackalloc char[32];
        long length = Errno.Check(FileService.VolumeFormat(path, name));
        format = new(name[..(int)Math.Clamp(length, 0, name.Length)]);
        return length < 0 ? Drives.Sys.GetLastError() : Drives.Error.SUCCESS;
    }
}
