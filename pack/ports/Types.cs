namespace System.IO.Ports;

public enum Parity { None, Odd, Even, Mark, Space }

public enum StopBits { None, One, Two, OnePointFive }

public enum Handshake { None, XOnXOff, RequestToSend, RequestToSendXOnXOff }

public enum SerialData { Chars = 1, Eof = 2 }

public enum SerialError { RXOver = 1, Overrun = 2, RXParity = 4, Frame = 8, TXFull = 256 }

public enum SerialPinChange { CtsChanged = 8, DsrChanged = 16, CDChanged = 32, Break = 64, Ring = 256 }

public class SerialDataReceivedEventArgs : EventArgs
{
    internal SerialDataReceivedEventArgs(SerialData eventType) => EventType = eventType;

    public SerialData EventType { get; }
}

public class SerialErrorReceivedEventArgs : EventArgs
{
    internal SerialErrorReceivedEventArgs(SerialError eventType) => EventType = eventType;

    public SerialError EventType { get; }
}

public class SerialPinChangedEventArgs : EventArgs
{
    internal SerialPinChangedEventArgs(SerialPinChange eventType) => EventType = eventType;

    public SerialPinChange EventType { get; }
}

public delegate void SerialDataReceivedEventHandler(object sender, SerialDataReceivedEventArgs e);

public delegate void SerialErrorReceivedEventHandler(object sender, SerialErrorReceivedEventArgs e);

public delegate void SerialPinChangedEventHandler(object sender, SerialPinChangedEventArgs e);
