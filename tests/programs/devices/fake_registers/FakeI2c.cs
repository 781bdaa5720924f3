namespace Cilica.Devices;

/// <summary>
/// The controller, with a device at 0x48 that counts when it is read. The bus moves on after each access by the driver,
/// except among writes that are made together.
/// </summary>
sealed class FakeI2c : MappedRegisters
{
    const int Control = 0x00, Status = 0x04, Length = 0x08, Address = 0x0C, Fifo = 0x10, StretchLimit = 0x1C;
    const uint Reading = 1, Clear = 1 << 4, Start = 1 << 7, Done = 1 << 1, NoAnswer = 1 << 8, HeldTooLong = 1 << 9;
    const int Depth = 16;

    readonly uint[] words = [0, 0, 0, 0, 0, 0, 0, 64];
    readonly Queue<byte> fifo = [];
    readonly List<string> wire = [];
    bool isActive, isReading, wantsStart;
    uint left;
    byte next;
    int accesses;

    /// <summary>For how many clocks the device holds the line when it is read.</summary>
    public uint Stretch { get; set; }

    /// <summary>Whether the bus gets as far as it can between two accesses, or takes several for one byte.</summary>
    public bool IsDriverSlow { get; set; }

    public string TakeWire()
    {
        string text = string.Join(' ', wire);
        wire.Clear();
        return text;
    }

    public override uint this[int offset]
    {
        get
        {
            uint value = offset == Fifo ? fifo.Dequeue() : words[offset / 4] | (offset == Status ? Levels() : 0);
            Pause();
            return value;
        }
        set => WriteTogether([((uint)offset, value)]);
    }

    public override void WriteTogether(ReadOnlySpan<(uint Offset, uint Value)> writes)
    {
        foreach (var (offset, value) in writes)
        {
            if (offset == Fifo)
                fifo.Enqueue((byte)value);
            words[offset / 4] = offset == Status ? words[offset / 4] & ~value : value;
            if (offset == Control && (value & Clear) != 0)
                fifo.Clear();
            wantsStart |= offset == Control && (value & Start) != 0;
        }
        Pause();
    }

    uint Levels() =>
        (isActive ? 1u : 0) | (isActive && isReading && fifo.Count >= Depth * 3 / 4 ? 1u << 3 : 0)
        | (fifo.Count < Depth ? 1u << 4 : 0) | (fifo.Count > 0 ? 1u << 5 : 1u << 6);

    void Pause()
    {
        if (IsDriverSlow)
            while (Step()) { }
        else if (++accesses % 5 == 0)
            Step();
    }

    bool Step()
    {
        if (left == 0 && wantsStart)
            Begin();
        else if (!isActive)
            return false;
        else if (left == 0)
            Stop(0);
        else if (fifo.Count == (isReading ? Depth : 0))
            return false;
        else
            Shift();
        return true;
    }

    void Begin()
    {
        (isReading, left, next) = ((words[Control / 4] & Reading) != 0, words[Length / 4], 0);
        wire.Add($"{(isActive ? "Sr" : "S")} {words[Address / 4]:X2}{(isReading ? 'r' : 'w')}");
        (isActive, wantsStart) = (true, false);
        if (words[Address / 4] != 0x48)
            Stop(NoAnswer);
        else if (isReading && Stretch > words[StretchLimit / 4])
            Stop(HeldTooLong | NoAnswer);
    }

    void Shift()
    {
        left--;
        if (isReading)
            fifo.Enqueue(next++);
        else
            wire.Add($"{fifo.Dequeue():X2}");
    }

    void Stop(uint errors)
    {
        wire.Add("P");
        (isActive, wantsStart, left) = (false, false, 0);
        words[Status / 4] |= Done | errors;
    }
}
