// Linux's error numbers, which the services give and exceptions show, and the class library's own numbers for them.

using System.Runtime.InteropServices;
using static Interop.Error;

namespace Cilica;

static class Errno
{
    public const int NotPermitted = 1;
    public const int NotFound = 2, Interrupted = 4, BadDescriptor = 9, WouldBlock = 11, NoMemory = 12, Busy = 16;
    public const int Exists = 17, Invalid = 22, FileTooLarge = 27, NoSpace = 28, BadMessage = 74, NotSupported = 95;
    /// <summary>
    /// Not Linux's. It lets a probe such as <c>File.Exists</c> fail quietly, and throws when it is described.
    /// </summary>
    public const int NoFileService = 4095;
    /// <summary>The library's number for an error that it does not know.</summary>
    public const Interop.Error Unknown = (Interop.Error)0x1FFFF;
    public const int Highest = 133;

    /// <summary>Turns a service's result into C's: -1, with the error number stored.</summary>
    public static long Check(long result)
    {
        if (result >= 0) return result;
        Marshal.SetLastPInvokeError((int)-result);
        return -1;
    }

    /// <summary>For a call that takes a service's memory, which finalizers may be about to give back.</summary>
    public static bool ShouldRetry(long result, ref bool hasCollected)
    {
        if (result != -NoMemory || hasCollected) return false;
        GC.Collect();
        GC.WaitForPendingFinalizers();
        return hasCollected = true;
    }

    public static (Interop.Error Portable, string? Text) Describe(int number) => number switch
    {
        0 => (SUCCESS, "Success"),
        1 => (EPERM, "Operation not permitted"),
        2 => (ENOENT, "No such file or directory"),
        3 => (ESRCH, "No such process"),
        4 => (EINTR, "Interrupted system call"),
        5 => (EIO, "Input/output error"),
        6 => (ENXIO, "No such device or address"),
        7 => (E2BIG, "Argument list too long"),
        9 => (EBADF, "Bad file descriptor"),
        11 => (EAGAIN, "Resource temporarily unavailable"),
        12 => (ENOMEM, "Cannot allocate memory"),
        13 => (EACCES, "Permission denied"),
        14 => (EFAULT, "Bad address"),
        16 => (EBUSY, "Device or resource busy"),
        17 => (EEXIST, "File exists"),
        18 => (EXDEV, "Invalid cross-device link"),
        19 => (ENODEV, "No such device"),
        20 => (ENOTDIR, "Not a directory"),
        21 => (EISDIR, "Is a directory"),
        22 => (EINVAL, "Invalid argument"),
        23 => (ENFILE, "Too many open files in system"),
        24 => (EMFILE, "Too many open files"),
        27 => (EFBIG, "File too large"),
        28 => (ENOSPC, "No space left on device"),
        29 => (ESPIPE, "Illegal seek"),
        30 => (EROFS, "Read-only file system"),
        32 => (EPIPE, "Broken pipe"),
        34 => (ERANGE, "Numerical result out of range"),
        35 => (EDEADLK, "Resource deadlock avoided"),
        36 => (ENAMETOOLONG, "File name too long"),
        38 => (ENOSYS, "Function not implemented"),
        39 => (ENOTEMPTY, "Directory not empty"),
        40 => (ELOOP, "Too many levels of symbolic links"),
        61 => (ENODATA, "No data available"),
        74 => (EBADMSG, "Bad message"),
        88 => (ENOTSOCK, "Socket operation on non-socket"),
        89 => (EDESTADDRREQ, "Destination address required"),
        90 => (EMSGSIZE, "Message too long"),
        91 => (EPROTOTYPE, "Protocol wrong type for socket"),
        92 => (ENOPROTOOPT, "Protocol not available"),
        93 => (EPROTONOSUPPORT, "Protocol not supported"),
        94 => (ESOCKTNOSUPPORT, "Socket type not supported"),
        95 => (ENOTSUP, "Operation not supported"),
        96 => (EPFNOSUPPORT, "Protocol family not supported"),
        97 => (EAFNOSUPPORT, "Address family not supported by protocol"),
        98 => (EADDRINUSE, "Address already in use"),
        99 => (EADDRNOTAVAIL, "Cannot assign requested address"),
        100 => (ENETDOWN, "Network is down"),
        101 => (ENETUNREACH, "Network is unreachable"),
        102 => (ENETRESET, "Network dropped connection on reset"),
        103 => (ECONNABORTED, "Software caused connection abort"),
        104 => (ECONNRESET, "Connection reset by peer"),
        105 => (ENOBUFS, "No buffer space available"),
        106 => (EISCONN, "Transport endpoint is already connected"),
        107 => (ENOTCONN, "Transport endpoint is not connected"),
        108 => (ESHUTDOWN, "Cannot send after transport endpoint shutdown"),
        110 => (ETIMEDOUT, "Connection timed out"),
        111 => (ECONNREFUSED, "Connection refused"),
        112 => (EHOSTDOWN, "Host is down"),
        113 => (EHOSTUNREACH, "No route to host"),
        114 => (EALREADY, "Operation already in progress"),
        115 => (EINPROGRESS, "Operation now in progress"),
        125 => (ECANCELED, "Operation canceled"),
        117 => (Unknown, "The file system is damaged"),
        -(int)EHOSTNOTFOUND => (EHOSTNOTFOUND, "Name or service not known"),
        -(int)ESOCKETERROR => (ESOCKETERROR, "Unknown socket error"),
        _ => (Unknown, null),
    };
}

[Overrides("Interop+Sys")]
static class ErrorNumberOverrides
{
    public static Interop.Error ConvertErrorPlatformToPal(int number) => Errno.Describe(number).Portable;

    public static int ConvertErrorPalToPlatform(Interop.Error error)
    {
        if (error is EHOSTNOTFOUND or ESOCKETERROR) return -(int)error;
        for (int number = 0; number <= Errno.Highest && error != Errno.Unknown; number++)
            if (Errno.Describe(number).Portable == error) return number;
        return -1;
    }

    public static string StrError(int number)
    {
        // The runtime refuses any call of an absent service. A `throw` here would show in every `cilica check`.
        if (number == Errno.NoFileService) FileService.Close(-1);
        return Errno.Describe(number).Text ?? $"Unknown error {number}";
    }
}
