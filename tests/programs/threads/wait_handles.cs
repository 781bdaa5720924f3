// Events, semaphores and mutexes, alone and in sets, and the primitives that the library builds on them.
using System;
using System.Linq;
using System.Threading;

using var auto = new AutoResetEvent(true);
using var manual = new ManualResetEvent(true);
using var semaphore = new Semaphore(1, 3);
using var mutex = new Mutex();
Console.WriteLine($"auto {auto.WaitOne(0)} {auto.WaitOne(5)}, manual {manual.WaitOne(0)} {manual.WaitOne()}");
Console.WriteLine($"semaphore {semaphore.Release(2)} {semaphore.WaitOne()} {semaphore.Release()}");
Fails(() => semaphore.Release());
Fails(mutex.ReleaseMutex);
Fails(() => WaitHandle.SignalAndWait(semaphore, manual));
Fails(() => WaitHandle.WaitAll([manual, manual]));
Fails(() => WaitHandle.WaitAny(new WaitHandle[65]));
Fails(() => new EventWaitHandle(false, EventResetMode.AutoReset, "named"));

// A wait for all takes all or nothing, and a wait for any takes the first.
Console.WriteLine($"all {WaitHandle.WaitAll([semaphore, auto], 5)}, any {WaitHandle.WaitAny([auto, semaphore, manual])} {WaitHandle.WaitAny([auto, auto], 5)}");
Console.WriteLine($"the semaphore had {semaphore.Release()}");
Thread all = Blocked(() => Console.WriteLine($"all {WaitHandle.WaitAll([semaphore, auto, mutex])}, then ends as the mutex's owner"));
auto.Set();
all.Join();
Fails(() => WaitHandle.WaitAny([auto, mutex]));
Console.WriteLine($"owned again {mutex.WaitOne(0)}, auto {auto.WaitOne(0)}, the semaphore had {semaphore.Release()}");
Thread next = Blocked(() => { mutex.WaitOne(); Console.WriteLine("handed over"); mutex.ReleaseMutex(); });
mutex.ReleaseMutex();
Console.WriteLine("released once");
mutex.ReleaseMutex();
next.Join();

// Setting an automatic event releases one waiter, and a manual one all of them.
int released = 0;
Thread[] waiters = [.. Enumerable.Range(0, 3).Select(_ => Blocked(() => { auto.WaitOne(); Interlocked.Increment(ref released); }))];
for (int expected = 1; expected <= 3; expected++)
{
    auto.Set();
    while (Volatile.Read(ref released) < expected) Thread.Sleep(1);
    Thread.Sleep(5);
    Console.WriteLine($"released {released}");
}
manual.Reset();
waiters = [.. Enumerable.Range(0, 3).Select(_ => Blocked(() => { WaitHandle.WaitAny([auto, manual, manual]); Interlocked.Increment(ref released); }))];
manual.Set();
foreach (Thread waiter in waiters) waiter.Join();
Console.WriteLine($"released {released}");

using var reply = new AutoResetEvent(false);
int volleys = 0;
Thread partner = Blocked(() => { for (auto.WaitOne(); ++volleys < 400;) WaitHandle.SignalAndWait(reply, auto); reply.Set(); });
while (WaitHandle.SignalAndWait(auto, reply) && ++volleys < 400) { }
Console.WriteLine($"volleys {volleys >= 400}");
auto.Set();
partner.Join();
reply.Reset();

string name = $"cilica-test-{Guid.NewGuid():N}";
using (var first = new Mutex(true, name, out bool isNew))
using (var second = new Mutex(true, name, out bool isNewAgain))
{
    Console.WriteLine($"named {isNew} {isNewAgain} {Mutex.TryOpenExisting(name, out Mutex? third)}");
    third!.ReleaseMutex();
    third.Dispose();
}
Console.WriteLine($"closed {Mutex.TryOpenExisting(name, out _)}");

var disposed = new ManualResetEvent(false);
disposed.Dispose();
Fails(() => disposed.Set());
Fails(() => disposed.WaitOne());

using var done = new CountdownEvent(2);
RegisteredWaitHandle signalled = ThreadPool.RegisterWaitForSingleObject(reply, (_, timedOut) => { Console.WriteLine($"registered, timed out {timedOut}"); done.Signal(); }, null, -1, true);
reply.Set();
while (done.CurrentCount == 2) Thread.Sleep(1);
ThreadPool.RegisterWaitForSingleObject(reply, (_, timedOut) => { Console.WriteLine($"registered, timed out {timedOut}"); done.Signal(); }, null, 10, true);
done.WaitHandle.WaitOne();
Console.WriteLine($"unregistered {signalled.Unregister(null)}");

int phases = 0, shared = 0, torn = 0;
using var barrier = new Barrier(3, _ => phases++);
using var readersAndWriter = new ReaderWriterLockSlim();
using var slots = new SemaphoreSlim(2);
Thread[] crew = [.. Enumerable.Range(0, 3).Select(_ => new Thread(() =>
{
    for (int round = 0; round < 20; round++)
    {
        slots.Wait();
        readersAndWriter.EnterWriteLock();
        shared++;
        Thread.Yield();
        shared++;
        readersAndWriter.ExitWriteLock();
        readersAndWriter.EnterReadLock();
        Interlocked.Add(ref torn, shared % 2);
        readersAndWriter.ExitReadLock();
        slots.Release();
        barrier.SignalAndWait();
    }
}))];
foreach (Thread member in crew) member.Start();
foreach (Thread member in crew) member.Join();
Console.WriteLine($"phases {phases}, shared {shared}, torn {torn}");

static Thread Blocked(Action work)
{
    var thread = new Thread(() => work());
    thread.Start();
    while (!thread.ThreadState.HasFlag(ThreadState.WaitSleepJoin)) Thread.Sleep(1);
    return thread;
}

static void Fails(Action action)
{
    try
    {
        action();
        Console.WriteLine("no exception");
    }
    catch (Exception error)
    {
        Console.WriteLine($"{error.GetType().Name}: {error.Message.ReplaceLineEndings(" ")}");
    }
}
