// Properties and switches from the project's runtimeconfig.json.
bool isFast = AppContext.TryGetSwitch("Gateway.Fast", out bool value) && value;
Console.WriteLine($"site={AppContext.GetData("Gateway.Site")} fast={isFast}");
