// Puts a chain in order. Nothing here decides that one is valid.

extern alias System_Security_Cryptography;

using System_Security_Cryptography::System.Security.Cryptography;
using System_Security_Cryptography::System.Security.Cryptography.X509Certificates;
using CryptographicException = System.Security.Cryptography.CryptographicException;

namespace Cilica;

/// <summary>The certificates that a chain may be made of.</summary>
sealed class Issuers(bool trustsMozilla)
{
    /// <summary>An end entity, the six intermediates that webpki allows, and a root.</summary>
    const int MaxLength = 8;
    /// <summary>How many issuers of one name are tried, since a stranger chooses them and each costs a check.</summary>
    const int MaxRivals = 4;

    readonly List<Certificate> roots = [], others = [];

    /// <summary>As in .NET on Linux, only a certificate that issued itself can be a root.</summary>
    public void Add(Certificate certificate, bool isTrusted) =>
        (isTrusted && IsSelfIssued(certificate) ? roots : others).Add(certificate);

    public void Add(X509Certificate2Collection? certificates, bool isTrusted)
    {
        foreach (X509Certificate2 certificate in certificates ?? []) Add(Certificate.Of(certificate), isTrusted);
    }

    public List<Certificate> ChainOf(Certificate end, DateTimeOffset time, out bool isTrusted)
    {
        List<Certificate> chain = [end];
        for (Certificate last = end; ; chain.Add(last))
        {
            List<Certificate> trusted = [.. roots];
            if (trustsMozilla) trusted.AddRange(MachineStore.MozillaRoots(last.Signed.Issuer.Span));
            isTrusted = trusted.Exists(it => IsSame(it, last));
            if (isTrusted || chain.Count == MaxLength || IsSelfIssued(last)) return chain;
            if ((Choose(trusted, chain, time) ?? Choose(others, chain, time)) is not { } issuer) return chain;
            last = issuer;
        }
    }

    static Certificate? Choose(List<Certificate> from, List<Certificate> chain, DateTimeOffset time)
    {
        Certificate subject = chain[^1];
        List<Certificate> rivals =
            from.FindAll(it => MayHaveIssued(it, subject) && !chain.Exists(used => IsSame(used, it)));
        if (rivals.Count <= 1) return rivals.Count == 0 ? null : rivals[0];
        bool IsInDate(Certificate it) => it.Start <= time && time <= it.End;
        rivals = [.. rivals.FindAll(IsInDate), .. rivals.FindAll(it => !IsInDate(it))];
        return rivals[..Math.Min(rivals.Count, MaxRivals)]
            .Find(it => TlsService.CheckSignature(subject.Der, it.Der) == TlsService.Verdict.Valid) ?? rivals[0];
    }

    static bool IsSame(Certificate first, Certificate second) => first.Der.AsSpan().SequenceEqual(second.Der);

    public static bool IsSelfIssued(Certificate certificate) => MayHaveIssued(certificate, certificate);

    static bool MayHaveIssued(Certificate issuer, Certificate subject)
    {
        if (!issuer.Signed.Subject.Span.SequenceEqual(subject.Signed.Issuer.Span)) return false;
        if (subject.Extension("2.5.29.35") is not { } wanted || issuer.Extension("2.5.29.14") is not { } own)
            return true;
        try
        {
            var key = new X509SubjectKeyIdentifierExtension(new AsnEncodedData(own), false);
            return new X509AuthorityKeyIdentifierExtension(wanted).KeyIdentifier is not { } identifier
                || identifier.Span.SequenceEqual(key.SubjectKeyIdentifierBytes.Span);
        }
        catch (CryptographicException) { return false; }
    }
}
