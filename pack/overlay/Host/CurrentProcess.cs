// What Process tells of the one process that there is. Starting another is refused.

extern alias System_Diagnostics_Process;

using Diagnostics = System_Diagnostics_Process::System.Diagnostics;

namespace Cilica;

[Overrides(typeof(Diagnostics.Process))]
[Overrides(typeof(Diagnostics.ProcessManager))]
[Overrides(typeof(Diagnostics.ProcessWaitState))]
static class CurrentProcessOverrides
{
    public static bool IsProcessRunning(int id) => id == Environment.ProcessId;

    public static IEnumerable<int> EnumerateProcessIds() => [Environment.ProcessId];

    public static void CheckForNonChildExit(Diagnostics.ProcessWaitState self) { }

    public static DateTime get_StartTimeCore(Diagnostics.Process self) =>
        DateTime.Now - TimeSpan.FromMilliseconds(Environment.TickCount64);

    public static Diagnostics.ProcessInfo? CreateProcessInfo(int id) => !IsProcessRunning(id) ? null : new()
    {
        ProcessId = id,
        ProcessName = Assembly.GetEntryAssembly()!.GetName().Name!,
        WorkingSet = Environment.WorkingSet,
        PrivateBytes = Environment.WorkingSet,
        VirtualBytes = Environment.WorkingSet,
    };
}
