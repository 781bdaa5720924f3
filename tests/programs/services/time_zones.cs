// Zones by name and by TZ, in the past and under rules for the future.
Environment.SetEnvironmentVariable("TZ", "Europe/Paris");
var summer = new DateTime(2021, 7, 1, 12, 0, 0, DateTimeKind.Utc);
Console.WriteLine($"{TimeZoneInfo.Local.Id} {summer.ToLocalTime():O} {summer.AddMonths(6).ToLocalTime():O}");
foreach (string name in (string[])["America/New_York", "Asia/Kolkata", "Australia/Lord_Howe", "Europe/London", "America/Sao_Paulo", "Etc/GMT+5", "UTC"])
{
    TimeZoneInfo zone = TimeZoneInfo.FindSystemTimeZoneById(name);
    var times = from years in (int[])[-40, -6, 0, 30] from months in (int[])[0, 6] select summer.AddYears(years).AddMonths(months);
    Console.WriteLine($"{zone.Id} {zone.BaseUtcOffset} {string.Join(' ', times.Select(time => TimeZoneInfo.ConvertTime(time, zone).ToString("HH:mm")))}");
}
Console.WriteLine($"{TimeZoneInfo.Local.IsInvalidTime(new(2024, 3, 31, 2, 30, 0))} {TimeZoneInfo.Local.IsAmbiguousTime(new DateTime(2024, 10, 27, 2, 30, 0))}");
Console.WriteLine($"{TimeZoneInfo.Local.StandardName} {TimeZoneInfo.Local.DaylightName} {TimeZoneInfo.Local.IsDaylightSavingTime(summer)}");
Console.WriteLine(TimeZoneInfo.TryFindSystemTimeZoneById("Mars/Olympus", out _));
