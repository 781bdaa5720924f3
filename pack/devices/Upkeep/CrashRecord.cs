using System.Text;
using static System.Buffers.Binary.BinaryPrimitives;

namespace Cilica.Devices;

/// <summary>Why a run ended badly.</summary>
public enum CrashCause
{
    /// <summary>An unhandled exception, a stack overflow or another fatal error.</summary>
    Fatal,
    /// <summary>It ended with a status other than 0.</summary>
    Failed,
    Watchdog,
    /// <summary>It was an update that had to confirm itself, and did not.</summary>
    NotConfirmed,
    /// <summary>It was on trial, and was stopped over the serial line.</summary>
    Stopped,
    /// <summary>The board was reset or lost power.</summary>
    Reset,
    /// <summary>A fatal error in the kernel.</summary>
    Kernel,
    /// <summary>Its slot on the card could not be loaded.</summary>
    Unreadable,
}

/// <summary>What the board kept of a run that ended badly.</summary>
public sealed class CrashRecord
{
    internal const int MaxSize = 8192;

    /// <summary>The layout is that of <c>kernel/wire/src/crash.rs</c>.</summary>
    internal CrashRecord(ReadOnlySpan<byte> bytes)
    {
        (Number, ExitStatus) = (ReadUInt32LittleEndian(bytes), ReadInt32LittleEndian(bytes[4..]));
        Time = ReadUInt32LittleEndian(bytes[8..]) is not 0 and uint seconds ? DateTimeOffset.FromUnixTimeSeconds(seconds) : null;
        RunTime = TimeSpan.FromSeconds(ReadUInt32LittleEndian(bytes[12..]));
        (Cause, WasRolledBack) = ((CrashCause)bytes[16], bytes[17] != 0);
        ReadOnlySpan<byte> texts = bytes[24..];
        Program = Take(ref texts, bytes[18..]);
        Trace = Take(ref texts, bytes[20..]);
        LastOutput = Take(ref texts, bytes[22..]);
    }

    /// <summary>Counts from 1 since the card was flashed, so a program can tell which records it has reported.</summary>
    public long Number { get; }
    public CrashCause Cause { get; }
    public int ExitStatus { get; }
    /// <summary>Null if the board did not know the date.</summary>
    public DateTimeOffset? Time { get; }
    /// <summary>In whole seconds.</summary>
    public TimeSpan RunTime { get; }
    public bool WasRolledBack { get; }
    /// <summary>The main assembly's name, and the start of its image's hash.</summary>
    public string Program { get; }
    /// <summary>The first 5 KiB of the exception or of the threads' stacks.</summary>
    public string Trace { get; }
    /// <summary>The last 2 KiB of standard output and standard error.</summary>
    public string LastOutput { get; }

    public override string ToString() => $"Crash {Number} of {Program}: {Cause}, status {ExitStatus}";

    static string Take(ref ReadOnlySpan<byte> texts, ReadOnlySpan<byte> length)
    {
        ReadOnlySpan<byte> text = texts[..ReadUInt16LittleEndian(length)];
        texts = texts[text.Length..];
        return Encoding.UTF8.GetString(text);
    }
}
