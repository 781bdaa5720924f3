// Events are off, so a source is only its name and its settings.

using System.Diagnostics.Tracing;
using System.Threading;

namespace Cilica;

[Overrides(typeof(EventSource))]
static unsafe class EventSourceOverrides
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

    public static string ToString(EventSource self) => "EventSource(" + self.Name + ", " + self.Guid.ToString() + ")";

    /// <summary>
    /// The library makes many sources and asks none its name, so the attribute is read only on demand. It is read
    /// without reflection, which <c>ToString</c> would bring into the precompiled code of every program that has tasks.
    /// </summary>
    static EventSource Identified(EventSource source)
    {
        if (Volatile.Read(ref source.m_name) is not null) return source;
        Row type = Intrinsics.TypeOf(source).Definition();
        Row attribute = type.FindAttribute("System.Diagnostics.Tracing", nameof(EventSourceAttribute));
        string name = PropertyOf(attribute, nameof(EventSourceAttribute.Name)) ?? type.Text(Column.TypeName);
        source.m_guid = Guid.TryParse(PropertyOf(attribute, nameof(EventSourceAttribute.Guid)), out Guid stated)
            ? stated
            : EventSource.GenerateGuidFromName(name.ToUpperInvariant());
        Volatile.Write(ref source.m_name, name);
        return source;
    }

    /// <summary>The attribute has no positional arguments, and each of its properties is a string.</summary>
    static string? PropertyOf(Row attribute, string wanted)
    {
        const int PrologSize = 2, KindAndTypeSize = 2;
        if (attribute.IsNil) return null;
        BlobReader arguments = attribute.Blob(Column.AttributeValue);
        arguments.Take(PrologSize);
        for (int count = arguments.UInt16(); count > 0; count--)
        {
            arguments.Take(KindAndTypeSize);
            (string? name, string? value) = (arguments.Text(), arguments.Text());
            if (name == wanted) return value;
        }
        return null;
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
