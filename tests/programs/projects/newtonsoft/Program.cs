// test gap: MakeGeneric
// test long -X jit.background=false: emit.methods >= 5
// test long --mode aot-only -X aot.record=trial: aot.methods > 0, interp.methods == 0
// Newtonsoft.Json as it is shipped: contracts by reflection, converters, polymorphism, LINQ to JSON and its errors.

using Newtonsoft.Json;
using Newtonsoft.Json.Converters;
using Newtonsoft.Json.Linq;
using Newtonsoft.Json.Serialization;

var settings = new JsonSerializerSettings
{
    ContractResolver = new CamelCasePropertyNamesContractResolver(),
    Converters = { new StringEnumConverter() },
    NullValueHandling = NullValueHandling.Ignore,
    TypeNameHandling = TypeNameHandling.Auto,
    Formatting = Formatting.Indented,
};
var station = new Station("roof", new DateTime(2024, 2, 29, 6, 30, 0, DateTimeKind.Utc))
{
    Sensors = [new Thermometer { Id = 1, Celsius = -3.25 }, new Gauge { Id = 2, Millimetres = 12.50m, State = State.Blocked }],
    Limits = { ["wind"] = (0, 40) },
};
string text = JsonConvert.SerializeObject(station, settings);
Console.WriteLine(text);

Station copy = JsonConvert.DeserializeObject<Station>(text, settings)!;
Console.WriteLine(JsonConvert.SerializeObject(copy, settings) == text);
Console.WriteLine(string.Join(", ", copy.Sensors.Select(sensor => sensor.GetType().Name)));

JObject tree = JObject.Parse(text);
Console.WriteLine(tree.SelectToken("$.sensors[?(@.id == 2)].rain_mm"));
tree.Merge(JObject.FromObject(new { name = "mast", tags = new[] { "é", "\n" } }));
Console.WriteLine($"{tree["name"]} {tree["tags"]!.ToString(Formatting.None)}");

foreach (string bad in new[] { "{\"name\": ", "{\"sensors\": 3}" })
{
    try
    {
        JsonConvert.DeserializeObject<Station>(bad, settings);
    }
    catch (JsonException error)
    {
        Console.WriteLine($"{error.GetType().Name}: {error.Message}");
    }
}

enum State { Clear, Blocked }

abstract class Sensor
{
    public int Id { get; set; }
    public string? Note { get; set; }
}

class Thermometer : Sensor
{
    public double Celsius;
}

class Gauge : Sensor
{
    [JsonProperty("rain_mm")] public decimal Millimetres { get; init; }
    public State State { get; init; }
}

record Station(string Name, DateTime Since)
{
    public List<Sensor> Sensors { get; init; } = [];
    public Dictionary<string, (int Low, int High)> Limits { get; } = [];
}
