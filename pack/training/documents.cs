// JSON, XML and regular expressions.
#nullable enable
using System;
using System.Buffers;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text.Json;
using System.Text.Json.Nodes;
using System.Text.Json.Serialization;
using System.Text.RegularExpressions;
using System.Xml;
using System.Xml.Linq;
using System.Xml.Serialization;
using System.Xml.XPath;

// What runs only once is left out of the list.
for (var pass = 0; pass < 4; pass++)
{
    var order = new Order { Name = "naïve \"pump\" <7>\n", Lines = [new() { Count = 3, Price = 2.5m }, new() { Weight = 0.125 }], Tags = ["a", "b"] };
    var web = new JsonSerializerOptions(JsonSerializerDefaults.Web) { WriteIndented = true, Converters = { new JsonStringEnumConverter() } };
    foreach (var options in new[] { null, web })
    {
        var json = JsonSerializer.Serialize(order, options);
        var stream = new MemoryStream();
        await JsonSerializer.SerializeAsync(stream, JsonSerializer.Deserialize<Order>(json, options), options);
        Use(await JsonSerializer.DeserializeAsync<Order>(new MemoryStream(stream.ToArray()), options));
        Use(JsonSerializer.Deserialize<Summary>(JsonSerializer.SerializeToUtf8Bytes(new Summary(1, "a", 2.5, true, [1, 2]), options), options));
        Use(JsonSerializer.Serialize(JsonSerializer.Deserialize<Dictionary<string, object>>(json, options), options));
        using var document = JsonDocument.Parse(json);
        Use(Walk(document.RootElement), document.RootElement.TryGetProperty("name", out _), document.RootElement.GetRawText());
        var node = JsonNode.Parse(json)!;
        node["more"] = new JsonArray(1, "two", 3.5, new JsonObject { ["four"] = true });
        Use(node.ToJsonString(), node["more"]![0]!.GetValue<int>(), node.AsObject().Select(pair => pair.Value?.ToString()).ToList(), node.DeepClone());
        using var writer = new Utf8JsonWriter(new ArrayBufferWriter<byte>());
        writer.WriteStartObject();
        writer.WriteString("name", order.Name);
        writer.WriteNumber("count", 7);
        writer.WriteNumber("weight", 7.5);
        writer.WriteBoolean("open", true);
        writer.WriteStartArray("parts");
        document.WriteTo(writer);
        writer.WriteEndArray();
        writer.WriteEndObject();
    }

    var serializer = new XmlSerializer(typeof(Order));
    var written = new StringWriter();
    serializer.Serialize(written, order);
    var xml = written.ToString();
    Use(serializer.Deserialize(new StringReader(xml)));
    using (var reader = XmlReader.Create(new StringReader(xml)))
        while (reader.Read()) Use(reader.Name, reader.Value, reader.GetAttribute("Count"), reader.Depth);
    var tree = XDocument.Parse(xml);
    tree.Root!.Add(new XElement("Note", new XAttribute("at", DateTime.UnixEpoch), new XAttribute("n", 1), 2.5, new XComment("a"), new XElement("b", "c & d")));
    Use(tree.Descendants("Line").Select(line => ((int)line.Attribute("Count")!, (decimal)line.Element("Price")!, (double)line.Element("Weight")!)).ToList());
    Use(tree.Root.Elements().Select(element => (element.Value, element.Attributes().Count())).ToList(), tree.XPathSelectElements("//Line[@Count>1]").Count());
    Use(tree.ToString(), tree.ToString(SaveOptions.DisableFormatting));
    var saved = new MemoryStream();
    tree.Save(saved);
    var dom = new XmlDocument();
    dom.Load(new MemoryStream(saved.ToArray()));
    dom.DocumentElement!.AppendChild(dom.CreateElement("End"))!.InnerText = "x";
    Use(dom.SelectNodes("/Order/Lines/Line")!.Count, dom.GetElementsByTagName("Price")[0]!.InnerText, dom.OuterXml);

    const string Log = "2031-04-05 06:07:08 node-7 GET /a/b.html?x=1 200 ann@example.org 192.0.2.7 \"Ünï code\" took 12.5ms\nsecond  line line";
    string[] patterns =
    [
        @"(?<date>\d{4}-\d\d-\d\d) (\d+):(\d+)", @"\b[\w.]+@\w+\.(org|com)\b", @"(?:\d{1,3}\.){3}\d{1,3}", @"""([^""]*)""", @"\s+", @"(?i)get|put|post",
        @"^second.*$", @"/[a-z/]+?\.html(\?.*?)? ", @"(\w+) \1", @"(?<=took )[0-9.]+(?=ms)", @"\p{Lu}\p{Ll}+",
    ];
    foreach (var options in new[] { RegexOptions.None, RegexOptions.Compiled | RegexOptions.Multiline })
        foreach (var pattern in patterns)
        {
            var regex = new Regex(pattern, options);
            Use(regex.IsMatch(Log), regex.Match(Log).Groups["date"].Value, regex.Matches(Log).Select(match => match.Groups[1].Value).ToList(), regex.Count(Log));
            Use(regex.Replace(Log, "<$0>"), regex.Replace(Log, match => match.Value), regex.Split(Log), Regex.IsMatch(Log, pattern), Regex.Escape(pattern));
        }
}

static object? Walk(JsonElement element) => element.ValueKind switch
{
    JsonValueKind.Object => element.EnumerateObject().Select(property => (property.Name, Walk(property.Value))).ToList(),
    JsonValueKind.Array => element.EnumerateArray().Select(Walk).ToList(),
    JsonValueKind.Number => element.TryGetInt32(out var whole) ? whole : element.GetDouble(),
    JsonValueKind.String => element.GetString(),
    _ => element.ToString(),
};

static void Use(params ReadOnlySpan<object?> values)
{
}

public record Summary(int Count, string Name, double Mean, bool IsOpen, int[] Parts);

public class Order
{
    public Guid Id { get; set; }
    public string Name { get; set; } = "";
    public DateTime Placed { get; set; } = DateTime.UnixEpoch;
    public DateTimeOffset Due { get; set; } = DateTimeOffset.UnixEpoch;
    public DayOfWeek Day { get; set; }
    public long Serial { get; set; } = 1L << 40;
    public int? Floor { get; set; }
    public bool IsOpen { get; set; }
    public List<Line> Lines { get; set; } = [];
    public List<string> Tags { get; set; } = [];
    public List<int> Codes { get; set; } = [1, 2];
}

public class Line
{
    [XmlAttribute]
    public int Count { get; set; }
    public decimal Price { get; set; }
    public double Weight { get; set; }
}
