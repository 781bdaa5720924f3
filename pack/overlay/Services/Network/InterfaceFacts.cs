extern alias System_Net_Primitives;

using System.Text;
using System_Net_Primitives::System.Net;

namespace Cilica;

/// <summary>An interface, as the service describes it in lines of a key and a value.</summary>
sealed class InterfaceFacts(int index)
{
    const int MaxDescription = 4096;
    readonly List<string[]> lines = [];

    public int Index => index;

    /// <summary>Loopback is the first.</summary>
    public static List<InterfaceFacts> All()
    {
        Span<byte> buffer = stackalloc byte[MaxDescription];
        string text = Encoding.ASCII.GetString(buffer[..(int)NetworkService.Interfaces(buffer)]);
        var all = new List<InterfaceFacts>();
        foreach (string line in text.TrimEnd().Split('\n'))
        {
            string[] words = line.Split(' ', 2);
            if (words[0] == "name") all.Add(new(all.Count + 1));
            all[^1].lines.Add(words);
        }
        return all;
    }

    public List<string> Values(string key) => lines.FindAll(words => words[0] == key).ConvertAll(words => words[1]);

    /// <summary>Without their prefix lengths.</summary>
    public List<IPAddress> Addresses(string key) => Values(key).ConvertAll(text =>
    {
        var address = IPAddress.Parse(text.Split('/')[0]);
        if (address.IsIPv6LinkLocal) address.ScopeId = index;
        return address;
    });
}
