// How a program starts and ends.

namespace Cilica;

static class Process
{
    const int AbortStatus = 134;

    public static string[]? Arguments;
    public static int ExitCode;
    /// <summary>Until the program makes one, its end loads nothing to do with threads.</summary>
    public static bool HasThreadObjects;
    static int finishing;

    /// <summary>Raises the exit event, once, and gives the status to end with.</summary>
    public static int Finish()
    {
        if (AppDomain.s_domain is not null && System.Threading.Interlocked.Exchange(ref finishing, 1) == 0)
            AppDomain.OnProcessExit();
        return ExitCode;
    }

    public static bool AbortUnhandled(Exception error)
    {
        Native.StopInDebugger(error);
        AppContext.OnUnhandledException(error);
        Abort("Unhandled exception. " + Describe(error));
        return false;
    }

    public static void Abort(string report)
    {
        Native.WriteText(OutputStream.Error, ref report.GetRawStringData(), report.Length, true);
        Native.Exit(AbortStatus);
    }

    static string Describe(Exception error)
    {
        try
        {
            return error.ToString();
        }
        catch (Exception)
        {
            return "Cannot print exception string because Exception.ToString() failed.";
        }
    }
}
