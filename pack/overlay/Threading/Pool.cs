// The workers of the thread pool. The library keeps its queues, and asks for a worker whenever they have work.
//
// As many workers run as there are cores. One that blocks on a task is replaced, and a watchdog, which exists only once
// work has had to wait, adds one when nothing has finished for a while.

using System.Threading;

namespace Cilica;

static class Pool
{
    const int IdleMilliseconds = 20_000, StarvationMilliseconds = 500, BusyMillisecondsPerWorker = 1000;
    /// <summary>Past this many for each core, blocked workers are replaced one at a time, since each takes a stack.</summary>
    const int PromptReplacements = 4, ReplacementMilliseconds = 25;
    const int Spins = 10, SmallestStack = 1;

    public sealed class Worker
    {
        public readonly ThreadWaitInfo WaitInfo = ThreadWaitInfo.Current;
        public Worker? Next;
        public long Completed;
        /// <summary>Whether it counts among <see cref="Working"/>.</summary>
        public bool IsWorking;
    }

    public static RawSpinLock SpinLock;
    /// <summary>
    /// The limits that the program's configuration sets, or 0. As on .NET, its code cannot change those.
    /// </summary>
    public static readonly int ConfiguredMinimum = Configured("MinThreads"),
        ConfiguredMaximum = Configured("MaxThreads");
    public static int Maximum = ConfiguredMaximum > 0 ? Math.Max(ConfiguredMaximum, ConfiguredMinimum) : short.MaxValue;
    public static int Minimum =
        ConfiguredMinimum > 0 ? ConfiguredMinimum : Math.Min(Environment.ProcessorCount, Maximum);
    public static int Threads, Working;

    [ThreadStatic] static Worker? current;
    static int requests, blocked, injected;
    static int goal = Minimum;
    /// <summary>The last to fall idle is the first woken, so that the others can retire.</summary>
    static WaitQueue idle;
    static Worker? workers;
    static long completedByRetired;
    static bool hasWatchdog;
    static WaitQueue sleepingWatchdog;

    public static Worker? Current => current;

    static int PromptLimit => PromptReplacements * Environment.ProcessorCount;

    static bool HasUnreplacedWorkers => blocked > PromptLimit + injected;

    static bool IsStalled => requests > 0 && Working < Maximum;

    static int Configured(string limit) =>
        AppContext.GetData("System.Threading.ThreadPool." + limit) is string text
        && short.TryParse(text, out short count)
            ? Math.Max((int)count, 0)
            : 0;

    public static void Request()
    {
        if (Threads == 0 && !Native.HasThreads()) throw new PlatformNotSupportedException("The platform has no threads, and so no thread pool.");
        Interlocked.Increment(ref requests);
        Adjust(0);
    }

    /// <summary>Whether the worker may go on to another item.</summary>
    public static bool Complete(Worker worker)
    {
        worker.Completed++;
        if (Volatile.Read(ref Working) <= Volatile.Read(ref goal)) return true;
        using var held = SpinLock.Hold();
        if (Working > goal) (Working, worker.IsWorking) = (Working - 1, false);
        return worker.IsWorking;
    }

    public static long CountCompleted()
    {
        using var held = SpinLock.Hold();
        long total = completedByRetired;
        for (Worker? worker = workers; worker is not null; worker = worker.Next) total += worker.Completed;
        return total;
    }

    /// <summary>Sets one more worker going if there is work and room for it, and otherwise has the watchdog look on.</summary>
    public static void Adjust(int newlyBlocked)
    {
        ThreadWaitInfo? woken = null;
        bool needsWorker = false, needsWatchdog = false;
        using (SpinLock.Hold())
        {
            blocked += newlyBlocked;
            SetGoal();
            if (requests > 0 && Working < goal)
            {
                Working++;
                needsWorker = (woken = idle.ChooseFirst()) is null;
                if (needsWorker) Threads++;
            }
            else if (IsStalled)
            {
                (needsWatchdog, hasWatchdog, woken) = (!hasWatchdog, true, sleepingWatchdog.ChooseFirst());
            }
        }
        woken?.WakeUp();
        if (needsWorker) StartWorker();
        if (needsWatchdog && !TryStart(Watch, ".NET TP Gate", SmallestStack)) hasWatchdog = false;
    }

    static void SetGoal() => goal = Math.Min(Maximum, Minimum + Math.Min(blocked, PromptLimit) + injected);

    static void StartWorker()
    {
        if (TryStart(Work, ".NET TP Worker", stack: 0)) return;
        int others;
        using (SpinLock.Hold()) (Working, others) = (Working - 1, --Threads);
        // Any other worker will get to the item in time.
        if (others == 0) throw new OutOfMemoryException("The platform could not start a thread for the thread pool.");
    }

    static bool TryStart(ThreadStart body, string name, int stack)
    {
        try
        {
            var thread = new Thread(body, stack) { IsBackground = true, _isThreadPool = true, _name = name };
            thread.UnsafeStart();
            return true;
        }
        catch (OutOfMemoryException)
        {
            return false;
        }
    }

    static void Work()
    {
        Worker worker = current = new();
        using (SpinLock.Hold()) (worker.Next, workers) = (workers, worker);
        do
        {
            worker.IsWorking = true;
            while (TakeRequest() && ThreadPoolWorkQueue.Dispatch()) { }
        }
        while (Rest(worker));
    }

    /// <summary>More work usually comes sooner than a parked thread could be woken for it.</summary>
    static bool TakeRequest()
    {
        for (int spins = Environment.IsSingleProcessor ? Spins : 0; ; )
        {
            int seen = Volatile.Read(ref requests);
            if (seen > 0 && Interlocked.CompareExchange(ref requests, seen - 1, seen) == seen) return true;
            if (seen == 0 && spins++ == Spins) return false;
            Native.Pause(spins);
        }
    }

    /// <summary>False when the worker is to retire.</summary>
    static bool Rest(Worker worker)
    {
        ThreadWaitInfo waitInfo = worker.WaitInfo;
        using (SpinLock.Hold())
        {
            if (worker.IsWorking) Working--;
            if (requests == 0 && injected > 0) injected--;
            SetGoal();
            if (requests > 0 && Working < goal)
            {
                Working++;
                return true;
            }
            waitInfo.PrepareToWait();
            idle.AddFirst(waitInfo.Waiter);
        }
        if (waitInfo.Await(ThreadWaitInfo.DeadlineIn(IdleMilliseconds), isInterruptible: false) == Wake.Signaled) return true;
        using var held = SpinLock.Hold();
        if (waitInfo.IsChosen) return true;
        idle.Remove(waitInfo.Waiter);
        ref Worker? link = ref workers;
        while (link != worker) link = ref link!.Next;
        (link, Threads, completedByRetired) = (worker.Next, Threads - 1, completedByRetired + worker.Completed);
        return false;
    }

    static void Watch()
    {
        ThreadWaitInfo waitInfo = ThreadWaitInfo.Current;
        for (int stalledFor = 0; ; )
        {
            long before = CountCompleted();
            int pause = HasUnreplacedWorkers ? ReplacementMilliseconds : StarvationMilliseconds;
            waitInfo.PrepareToWait();
            waitInfo.Await(ThreadWaitInfo.DeadlineIn(pause), isInterruptible: false);
            bool hasProgressed = CountCompleted() != before, sleeps;
            using (SpinLock.Hold())
            {
                stalledFor = IsStalled && !hasProgressed ? stalledFor + pause : 0;
                if (IsStalled && Working >= goal && (HasUnreplacedWorkers || stalledFor >= StallThreshold())) (injected, stalledFor) = (injected + 1, 0);
                // It sleeps only after a quiet round, or a busy pool would wake it for each request.
                if (sleeps = !IsStalled && !hasProgressed) sleepingWatchdog.Add(waitInfo.Waiter);
            }
            if (sleeps) waitInfo.Await(ThreadWaitInfo.Forever, isInterruptible: false); else Adjust(0);
        }
    }

    /// <summary>Another thread helps soon if a worker is waiting, and hardly at all if every one is computing.</summary>
    static int StallThreshold()
    {
        for (Worker? worker = workers; worker is not null; worker = worker.Next)
            if (worker.IsWorking && worker.WaitInfo.IsWaiting) return StarvationMilliseconds;
        return BusyMillisecondsPerWorker * Working;
    }
}
