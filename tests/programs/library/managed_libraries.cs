// test gap: Activator::CreateInstance
// test long --mode aot-only -X aot.record=trial: aot.methods > 0, interp.methods == 0
// A pass over the parts of the class library that need nothing from an operating system.
using System;
using System.Buffers;
using System.Collections.Concurrent;
using System.Collections.Frozen;
using System.Collections.Generic;
using System.Collections.Immutable;
using System.ComponentModel;
using System.Globalization;
using System.IO;
using System.IO.Pipelines;
using System.Linq;
using System.Net;
using System.Numerics;
using System.Text;
using System.Threading.Channels;
using System.Xml;
using System.Xml.Linq;
using System.Xml.Serialization;
using System.Xml.XPath;

var frozen = new Dictionary<string, int> { ["roll"] = 1, ["pitch"] = 2, ["yaw"] = 3 }.ToFrozenDictionary(StringComparer.OrdinalIgnoreCase);
var sorted = ImmutableSortedDictionary<int, string>.Empty.Add(2, "b").Add(1, "a");
var counts = new ConcurrentDictionary<char, int>();
foreach (char letter in "banana") counts.AddOrUpdate(letter, 1, (_, count) => count + 1);
Console.WriteLine($"{frozen["YAW"]} {string.Join("", sorted.Values)} {ImmutableArray.Create(3, 1, 2).Sort()[0]} {counts['a']} {new ConcurrentQueue<int>([4, 5]).Last()}");

var channel = Channel.CreateBounded<int>(1);
Console.WriteLine($"{channel.Writer.TryWrite(1)} {channel.Writer.TryWrite(2)} {channel.Reader.ReadAsync().Result}");
var pipe = new Pipe();
pipe.Writer.Write("piped"u8);
pipe.Writer.Complete();
Console.WriteLine(pipe.Reader.TryRead(out ReadResult read) ? Encoding.ASCII.GetString(read.Buffer) : "empty");

XDocument document = XDocument.Parse("<rig><motor id='1'>left &amp; front</motor><motor id='2'/></rig>");
document.Root.Add(new XElement("led", new XAttribute("on", true)));
var dom = new XmlDocument();
dom.LoadXml(document.ToString());
Console.WriteLine($"{document.ToString(SaveOptions.DisableFormatting)} {document.XPathSelectElement("//motor[@id=1]").Value} {dom.SelectNodes("/rig/*").Count}");
var serializer = new XmlSerializer(typeof(Rig));
var xml = new StringWriter();
serializer.Serialize(xml, new Rig { Name = "rover", Speeds = [1.5, 2] });
Console.WriteLine(((Rig)serializer.Deserialize(new StringReader(xml.ToString()))).Speeds.Sum());

var stream = new MemoryStream();
using (var writer = new BinaryWriter(new BufferedStream(stream), Encoding.Unicode)) { writer.Write("é😀"); writer.Write((Half)1.5); writer.Write7BitEncodedInt(300); }
Console.WriteLine($"{Convert.ToBase64String(stream.ToArray())} {Convert.ToHexString(Encoding.Latin1.GetBytes("é€"))} {Encoding.UTF32.GetByteCount("😀")} {"STRAßE é".ToLowerInvariant()} {new StringInfo("e\u0301x").LengthInTextElements}");

var moment = DateTimeOffset.Parse("2024-02-29T23:30:00+02:00");
Console.WriteLine($"{moment.UtcDateTime:R} {moment.AddYears(1):O} {ISOWeek.GetWeekOfYear(moment.Date)} {DateOnly.ParseExact("01 Mar 24", "dd MMM yy"):D} {TimeSpan.FromMinutes(1500.5):g}");
Console.WriteLine($"{BigInteger.ModPow(3, 1000, 1009)} {Complex.Sqrt(-4)} {Vector3.Cross(Vector3.UnitX, Vector3.UnitY)} {Matrix4x4.CreateScale(2).GetDeterminant()} {Int128.MaxValue / 7} {Vector.Sum(new Vector<int>(2)) / Vector<int>.Count}");
Console.WriteLine($"{new Uri(new Uri("http://example.com/a/b"), "../c d?q=1").AbsoluteUri} {IPAddress.Parse("::ffff:10.0.0.1").MapToIPv4()} {WebUtility.HtmlEncode("<é>")} {Guid.Parse("{01234567-89ab-cdef-0123-456789abcdef}"):N}");
Console.WriteLine($"{TypeDescriptor.GetConverter(typeof(DayOfWeek)).ConvertFromString("friday")} {TypeDescriptor.GetProperties(typeof(Rig)).Count} {Convert.ChangeType("12", typeof(decimal))} {Path.GetExtension(Path.Combine("a", "b.txt"))}");
Console.WriteLine($"{Math.Sin(1)} {Math.Exp(0.3)} {Math.Pow(1.1, 9.5)} {Math.Log(7, 3)} {Math.Atan2(-1, -2)} {Math.Cbrt(8)} {Math.Tanh(0.4)} {MathF.Cos(2)} {Math.Truncate(-0.5)} {Math.Round(2.675, 2)}");
try { IPAddress.Parse("10.0.0.256"); }
catch (FormatException error) { Console.WriteLine(error.Message); }

double[] edges = [double.NaN, double.NegativeInfinity, -2, -1, -0.0, 0, 0.5, 1, 3, double.PositiveInfinity];
foreach (double x in edges) Console.WriteLine($"{string.Join(' ', edges.Select(y => $"{Math.Pow(x, y):G9}/{Math.Atan2(x, y):G3}"))} {Math.Log(x)} {Math.Exp(x)} {Math.Asin(x)} {Math.Tan(x)}");

public class Rig
{
    [XmlAttribute] public string Name { get; set; }
    public List<double> Speeds { get; set; }
}
