// The System.Runtime meter, the figures behind it, and the identity of event sources.
// test run --mode jit: jit.il_bytes > 0
using System.Diagnostics.Metrics;
using System.Diagnostics.Tracing;
using System.Runtime;

var totals = new SortedDictionary<string, double>(StringComparer.Ordinal);
void Record(Instrument instrument, double value) => totals[instrument.Name] = totals.GetValueOrDefault(instrument.Name) + value;

using var listener = new MeterListener();
listener.InstrumentPublished = (instrument, self) =>
{
    if (instrument.Meter.Name == "System.Runtime") self.EnableMeasurementEvents(instrument);
};
listener.SetMeasurementEventCallback<long>((instrument, value, _, _) => Record(instrument, value));
listener.SetMeasurementEventCallback<double>((instrument, value, _, _) => Record(instrument, value));
listener.Start();

try { throw new InvalidOperationException(); } catch (InvalidOperationException) { }
GC.Collect();
long compiledBefore = JitInfo.GetCompiledMethodCount();
listener.RecordObservableInstruments();
Console.WriteLine(string.Join('\n', totals.Keys));
string[] positive =
[
    "assembly.count", "exceptions", "gc.collections", "gc.heap.total_allocated", "gc.last_collection.heap.size",
    "gc.last_collection.memory.committed_size", "process.cpu.count", "process.cpu.time", "process.memory.working_set",
];
Console.WriteLine($"zero: [{string.Join(' ', positive.Where(name => totals["dotnet." + name] <= 0))}]");

// Some modes compile nothing, but the figures agree in all of them.
var (ownMethods, ownBytes) = (JitInfo.GetCompiledMethodCount(currentThread: true), JitInfo.GetCompiledILBytes(currentThread: true));
var (methods, bytes, time) = (JitInfo.GetCompiledMethodCount(), JitInfo.GetCompiledILBytes(), JitInfo.GetCompilationTime());
Console.WriteLine($"{totals["dotnet.jit.compiled_methods"] >= compiledBefore} {ownMethods <= methods} {ownBytes <= bytes}");
Console.WriteLine($"{methods < 10 || bytes > methods} {methods < 10 || time > TimeSpan.Zero}");

TimeSpan used = Environment.CpuUsage.TotalTime;
while (Environment.CpuUsage.TotalTime == used) { }
Console.WriteLine(Environment.CpuUsage.TotalTime > used);

EventSource[] sources = [new Plain(), new Named(), new Numbered(), new("Made-Here", EventSourceSettings.Default, "key", "value")];
foreach (EventSource source in sources)
    Console.WriteLine($"{source.Name} {source.Guid} {source.Settings} {source.GetTrait("key")} {source.IsEnabled()} {source}");
using (var counter = new EventCounter("readings", sources[1])) counter.WriteMetric(1);
using (var events = new Listener()) events.EnableEvents(sources[1], EventLevel.Verbose);
((Named)sources[1]).Tick(1);

class Listener : EventListener;
class Plain : EventSource;

[EventSource(Name = "Acme-Sensor")]
class Named : EventSource
{
    [Event(1)] public void Tick(int count) => WriteEvent(1, count);
}

[EventSource(Name = "Acme-Motor", Guid = "0b1e5c4a-7d0f-4c59-9c55-2f6a4e1d8b30")]
class Numbered() : EventSource(EventSourceSettings.EtwSelfDescribingEventFormat);
