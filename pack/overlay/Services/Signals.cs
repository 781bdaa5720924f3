// Signals. The first handler that a program registers starts a thread, which waits for them in the system service.

using System.Runtime.InteropServices;
using System.Threading;

namespace Cilica;

[Overrides(typeof(Interop.Sys))]
static unsafe class SignalOverrides
{
    const int HighestNumber = 64, Kill = 9, Stop = 19;

    /// <summary>Linux's number for each of <see cref="PosixSignal"/>'s, which count down from -1.</summary>
    static ReadOnlySpan<byte> Numbers => [1, 2, 3, 15, 17, 18, 28, 21, 22, 20];

    static int isListening;

    public static int GetPlatformSignalNumber(PosixSignal signal) => (int)signal switch
    {
        < 0 and var named when named >= -Numbers.Length => Numbers[-named - 1],
        > 0 and <= HighestNumber and var number => number,
        _ => 0,
    };

    public static bool EnablePosixSignalHandling(int number)
    {
        if (number is Kill or Stop) return Errno.Check(-Errno.Invalid) == 0;
        SystemService.HandleSignal((byte)number, true);
        if (Interlocked.Exchange(ref isListening, 1) == 0)
            new Thread(Listen) { IsBackground = true, Name = ".NET Signal Listener" }.UnsafeStart();
        return true;
    }

    public static void DisablePosixSignalHandling(int number) => SystemService.HandleSignal((byte)number, false);

    /// <summary>As on Linux, a signal that ends a program raises no exit event.</summary>
    public static void HandleNonCanceledPosixSignal(int number)
    {
        if (Named(number) is > PosixSignal.SIGCHLD or < PosixSignal.SIGTSTP) Native.Exit(128 + number);
    }

    static PosixSignal Named(int number) =>
        (PosixSignal)(Numbers.IndexOf((byte)number) is >= 0 and var index ? -index - 1 : number);

    static void Listen()
    {
        while (true)
            if (SystemService.AwaitSignal() is > 0 and var number) Dispatch((int)number);
    }

    static void Dispatch(int number)
    {
        delegate* unmanaged<int, PosixSignal, int> handle = &PosixSignalRegistration.OnPosixSignal;
        if (handle(number, Named(number)) == 0) HandleNonCanceledPosixSignal(number);
    }
}

[Overrides(typeof(PosixSignalRegistration))]
static class SignalRegistrationOverrides
{
    public static Dictionary<int, List<PosixSignalRegistration.Token>> Initialize() => [];
}
