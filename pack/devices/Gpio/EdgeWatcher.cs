namespace Cilica.Devices;

/// <summary>Calls handlers on pins' edges, from one background thread that sleeps until the pins' interrupt.</summary>
static class EdgeWatcher
{
    const int AnyPinInterrupt = 148;

    internal sealed record Watch(object Sender, int Pin, PinEventTypes Edges, PinChangeEventHandler Handler);

    static readonly List<Watch> Watches = [];
    static Thread? thread;

    internal static void Add(GpioBlock block, Watch watch)
    {
        lock (Watches)
        {
            if (EdgesOf(watch.Pin) == PinEventTypes.None)
                block.ForgetEvent(watch.Pin);
            Watches.Add(watch);
            block.DetectEdges(watch.Pin, EdgesOf(watch.Pin));
            if (thread == null)
            {
                thread = new Thread(() => Run(block)) { IsBackground = true, Priority = ThreadPriority.Highest, Name = "GPIO" };
                thread.Start();
            }
        }
    }

    /// <summary>Removes the sender's watches of a pin: those of one handler, or all of them.</summary>
    internal static void Remove(GpioBlock block, object sender, int pin, PinChangeEventHandler? handler)
    {
        lock (Watches)
        {
            if (Watches.RemoveAll(watch => watch.Sender == sender && watch.Pin == pin && (handler ?? watch.Handler) == watch.Handler) > 0)
                block.DetectEdges(pin, EdgesOf(pin));
        }
    }

    static PinEventTypes EdgesOf(int pin)
    {
        var edges = PinEventTypes.None;
        foreach (Watch watch in Watches)
            edges |= watch.Pin == pin ? watch.Edges : PinEventTypes.None;
        return edges;
    }

    static void Run(GpioBlock block)
    {
        var due = new List<(Watch Watch, PinEventTypes Edge)>();
        while (Interrupts.Wait(AnyPinInterrupt, Timeout.InfiniteTimeSpan))
        {
            lock (Watches)
            {
                for (ulong pins = block.TakeEvents(); pins != 0; pins &= pins - 1)
                    CollectDue(block, (int)ulong.TrailingZeroCount(pins), due);
            }
            foreach (var (watch, edge) in due)
                watch.Handler(watch.Sender, new PinValueChangedEventArgs(edge, watch.Pin));
            due.Clear();
        }
    }

    static void CollectDue(GpioBlock block, int pin, List<(Watch, PinEventTypes)> due)
    {
        // The hardware does not say which edge it saw. When both are watched, the present level does.
        PinEventTypes edge = EdgesOf(pin);
        if (edge == (PinEventTypes.Rising | PinEventTypes.Falling))
            edge = block.Read(pin) ? PinEventTypes.Rising : PinEventTypes.Falling;
        foreach (Watch watch in Watches)
        {
            if (watch.Pin == pin && (watch.Edges & edge) != 0)
                due.Add((watch, edge));
        }
    }
}
