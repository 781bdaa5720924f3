namespace Cilica.Devices;

/// <summary>Replaces the program on the card. The old one comes back if the new one fails its trial.</summary>
public static class Updates
{
    const int BufferSize = 64 << 10;

    /// <summary>Whether this program is an update that a crash or a reset would roll back.</summary>
    public static bool IsOnTrial
    {
        get
        {
            Host.Require(nameof(Updates));
            return Kernel.IsOnTrial() != 0;
        }
    }

    /// <summary>Ends this program's trial, if it is on one, and keeps it.</summary>
    /// <exception cref="IOException">The card could not be written.</exception>
    public static void Confirm()
    {
        Host.Require(nameof(Updates));
        if (Kernel.Confirm() is < 0 and long result)
            throw new IOException("The card did not store the confirmation.", (int)-result);
    }

    /// <summary>
    /// Reads a program image to its end, checks it, and writes it to the card's idle slot. It runs from the next start on,
    /// such as by <see cref="Startup.Restart"/>, with this program's options and arguments.
    /// </summary>
    /// <exception cref="InvalidDataException">It is damaged, truncated, wrongly signed or for another kernel.</exception>
    /// <exception cref="IOException">It does not fit a slot, or the card failed.</exception>
    /// <exception cref="PlatformNotSupportedException">The board has no slots.</exception>
    public static void Install(Stream image)
    {
        byte[] buffer = Begin(image);
        try
        {
            while (image.Read(buffer) is > 0 and int count)
                Kernel.Check(Kernel.WriteUpdate(buffer.AsSpan(0, count)));
            Kernel.Check(Kernel.InstallUpdate());
        }
        finally
        {
            Kernel.DropUpdate();
        }
    }

    /// <inheritdoc cref="Install"/>
    public static async Task InstallAsync(Stream image, CancellationToken cancellationToken = default)
    {
        byte[] buffer = Begin(image);
        try
        {
            while (await image.ReadAsync(buffer, cancellationToken).ConfigureAwait(false) is > 0 and int count)
                Kernel.Check(Kernel.WriteUpdate(buffer.AsSpan(0, count)));
            Kernel.Check(await Task.Run(Kernel.InstallUpdate, cancellationToken).ConfigureAwait(false));
        }
        finally
        {
            Kernel.DropUpdate();
        }
    }

    static byte[] Begin(Stream image)
    {
        Host.Require(nameof(Updates));
        ArgumentNullException.ThrowIfNull(image);
        var buffer = new byte[BufferSize];
        Kernel.Check(Kernel.BeginUpdate());
        return buffer;
    }
}
