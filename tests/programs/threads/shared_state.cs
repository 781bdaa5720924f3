// Threads that read what another is changing: an exception's trace and the environment.
using System.Diagnostics;

var shared = new InvalidOperationException();
Console.WriteLine($"{shared.TargetSite is null} {shared.Source is null} {shared.StackTrace is null}");

Race(
    () => { try { throw shared; } catch (InvalidOperationException) { } },
    () => _ = (shared.StackTrace, shared.TargetSite, shared.Source, new StackTrace(shared).FrameCount));

int turn = 0;
Race(
    () => Environment.SetEnvironmentVariable($"RACE_{turn++ % 8}", turn % 3 == 0 ? null : "set"),
    () => Environment.GetEnvironmentVariables());

Console.WriteLine("done");

static void Race(params Action[] jobs)
{
    using var start = new Barrier(jobs.Length);
    var threads = Array.ConvertAll(jobs, job => new Thread(() =>
    {
        start.SignalAndWait();
        for (int round = 0; round < 200; round++) job();
    }));
    Array.ForEach(threads, thread => thread.Start());
    Array.ForEach(threads, thread => thread.Join());
}
