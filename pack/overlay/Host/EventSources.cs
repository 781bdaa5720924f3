// Events are off, so a source is only its name and its settings.

using System.Diagnostics.Tracing;
using System.Threading;

namespace Cilica;

[Overrides(typeof(EventSource))]
static class EventSourceOverrides
{
    public static bool get_IsSupported() => false;
    public static bool IsEnabled(EventSource self) => false;
    public static bool IsEnabled(EventSource self, EventLevel level, EventKeywords keywords) => false;

    public static bool IsEnabled(EventSource self, EventLevel level, EventKeywords keywords, EventChannel channel) =>
        false;

    public static void Constructor(EventSource self, EventSourceSettings settings, string[]? traits) =>
        (self.m_config, self.m_traits) = (EventSource.ValidateSettings(settings), traits);

    public static void Constructor(
        EventSource self, Guid guid, string name, EventSourceSettings settings, string[]? traits)
    {
        (self.m_config, self.m_traits) = (EventSource.ValidateSettings(settings), traits);
        (self.m_guid, self.m_name) = (guid, name);
    }

    public static string get_Name(EventSource self) => Identified(self).m_name!;

    public static Guid get_Guid(EventSource self) => Identified(self).m_guid;

    public static string ToString(EventSource self) => SR.Format(SR.EventSource_ToString, self.Name, self.Guid);

    /// <summary>
    /// The library makes many sources and asks none its name, so their attributes are read only on demand.
    /// </summary>
    static EventSource Identified(EventSource source)
    {
        if (Volatile.Read(ref source.m_name) is null)
        {
            source.m_guid = EventSource.GetGuid(source.GetType());
            Volatile.Write(ref source.m_name, EventSource.GetName(source.GetType()));
        }
        return source;
    }
}

/// <summary>It would pass CoreCLR's own events to listeners, and is told of each one that ends.</summary>
[Overrides(typeof(EventPipeEventDispatcher))]
static class RuntimeEventOverrides
{
    public static void Constructor(EventPipeEventDispatcher self) { }

    public static void SendCommand(EventPipeEventDispatcher self, EventListener listener, EventCommand command,
        bool enable, EventLevel level, EventKeywords keywords)
    {
    }
}
