// Time zones. The library reads them from the files that the packer adds to a program that can use them.

namespace Cilica;

[Overrides(typeof(TimeZoneInfo))]
static class TimeZoneOverrides
{
    public static bool get_Invariant() => FeatureSwitches.InvariantTimeZone || !FileService.IsPresent;

    /// <summary>Only <c>TZ</c> chooses it, so a program without one loads nothing to do with files.</summary>
    public static TimeZoneInfo GetLocalTimeZoneCore() =>
        Environment.GetEnvironmentVariable("TZ") is { Length: > 0 } && !TimeZoneInfo.Invariant && Named() is { } zone
            ? zone
            : TimeZoneInfo.Utc;

    static TimeZoneInfo? Named()
    {
        string name = TimeZoneInfo.GetTzEnvironmentVariable()!, folder = TimeZoneInfo.GetTimeZoneDirectory();
        if (FileService.ReadAll(name.StartsWith('/') ? name : folder + name) is { } data)
            return TimeZoneInfo.GetTimeZoneFromTzData(data, name);
        string warning = FileService.Status(folder, true, out _) == 0
            ? "warning: TZ names no time zone, so local time is UTC: " + name
            : "warning: TZ has no effect, as the program was packed without time zones. To pack them, set "
                + "InvariantTimezone to false in its project";
        Native.WriteText(OutputStream.Error, ref warning._firstChar, warning.Length, true);
        return null;
    }
}
