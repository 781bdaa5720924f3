// `X509Chain`. webpki validates the path, and stops at its first objection. .NET lists every fault of each element, so
// the faults that are plain to see are found here too, with those that webpki leaves to its caller: the root's, and
// the issuers' key usages.

extern alias System_Security_Cryptography;

using System_Security_Cryptography::Microsoft.Win32.SafeHandles;
using System_Security_Cryptography::System.Security.Cryptography;
using System_Security_Cryptography::System.Security.Cryptography.X509Certificates;
using static System_Security_Cryptography::System.Security.Cryptography.X509Certificates.X509ChainStatusFlags;
using CryptographicException = System.Security.Cryptography.CryptographicException;
using Strings = System_Security_Cryptography::System.SR;
using Verdict = Cilica.TlsService.Verdict;

namespace Cilica;

sealed class Chain : IChainPal
{
    readonly List<Certificate> path;
    readonly List<X509Certificate2> certificates;
    readonly List<List<X509ChainStatus>> faults;
    /// <summary>Whether webpki made all its checks. If not, no flag makes the chain valid.</summary>
    readonly bool isValidated;

    public Chain(List<Certificate> path, bool isTrusted, DateTimeOffset time)
    {
        this.path = path;
        certificates = path.ConvertAll(it => new X509Certificate2(it.With(null)));
        faults = path.ConvertAll(_ => new List<X509ChainStatus>());
        for (int index = 0; index < path.Count; index++)
        {
            if (time < path[index].Start)
                Add(index, NotTimeValid, "certificate is not yet valid" + TlsService.ClockNote);
            if (time > path[index].End) Add(index, NotTimeValid, "certificate has expired");
            if (index > 0) CheckIssuer(index);
        }
        isValidated = path.Count == 1 || Validate(time);
        if (isTrusted) return;
        if (!Issuers.IsSelfIssued(path[^1])) Add(^1, PartialChain, "unable to get local issuer certificate");
        else if (path.Count == 1) Add(0, UntrustedRoot, "self-signed certificate");
        else Add(^1, UntrustedRoot, "self-signed certificate in certificate chain");
    }

    void Add(Index element, X509ChainStatusFlags status, string text)
    {
        if (!faults[element].Exists(it => it.Status == status))
            faults[element].Add(new() { Status = status, StatusInformation = text });
    }

    void CheckIssuer(int index)
    {
        try
        {
            // A root of version 1 has no extension to say what it is.
            bool isAuthority = path[index].Version == 1 && Issuers.IsSelfIssued(path[index]);
            foreach (X509Extension extension in certificates[index].Extensions)
            {
                if (extension is X509BasicConstraintsExtension basic)
                {
                    isAuthority = basic.CertificateAuthority;
                    if (basic.HasPathLengthConstraint && basic.PathLengthConstraint < index - 1)
                        Add(index, InvalidBasicConstraints, "path length constraint exceeded");
                }
                if (extension is X509KeyUsageExtension usage && !usage.KeyUsages.HasFlag(X509KeyUsageFlags.KeyCertSign))
                    Add(index, InvalidBasicConstraints, "key usage does not include certificate signing");
            }
            if (!isAuthority) Add(index, InvalidBasicConstraints, "invalid CA certificate");
        }
        catch (CryptographicException error) { Add(index, InvalidExtension, error.Message); }
    }

    bool Validate(DateTimeOffset time)
    {
        // A program may ignore the dates, which have been noted. So the other checks run at a time that suits them all.
        List<Certificate> issued = path[..^1];
        if (issued.Exists(it => time < it.Start || time > it.End))
        {
            time = DateTimeOffset.MinValue;
            issued.ForEach(it => time = it.Start > time ? it.Start : time);
        }
        List<byte> joined = [];
        path.ForEach(it => joined.AddRange(it.Der));
        Verdict verdict = TlsService.ValidatePath(joined.ToArray(), (ulong)Math.Max(0, time.ToUnixTimeSeconds()));
        if (verdict == Verdict.Valid) return true;
        if (verdict < 0) throw new OutOfMemoryException();

        bool isLocated = false;
        for (int index = 0; index < issued.Count; index++)
        {
            Verdict link = TlsService.CheckSignature(path[index].Der, path[index + 1].Der);
            if (link != Verdict.Valid) Report(index, link);
            isLocated |= link == verdict;
        }
        isLocated |= verdict == Verdict.OutOfDate && Has(NotTimeValid);
        isLocated |= verdict == Verdict.BasicConstraints && Has(InvalidBasicConstraints);
        if (!isLocated) Report(0, verdict);
        return false;
    }

    bool Has(X509ChainStatusFlags status) => faults.Exists(list => list.Exists(it => it.Status == status));

    void Report(int index, Verdict verdict)
    {
        var (status, text) = verdict switch
        {
            Verdict.OldVersion => (InvalidExtension, "only a root may be of a version before 3"),
            Verdict.OutOfDate => (NotTimeValid, "the certificates are not valid at the same time"),
            Verdict.BadSignature => (NotSignatureValid, "certificate signature failure"),
            Verdict.UnsupportedSignature => (NotSignatureValid, "the signature's algorithm is not supported"),
            Verdict.BasicConstraints => (InvalidBasicConstraints, "invalid CA certificate"),
            Verdict.AuthorityAsEndEntity => (InvalidBasicConstraints, "a chain cannot start at an intermediate CA"),
            Verdict.NameNotPermitted => (HasNotPermittedNameConstraint, "permitted subtree violation"),
            Verdict.NameExcluded => (HasExcludedNameConstraint, "excluded subtree violation"),
            Verdict.BadNameConstraint => (InvalidNameConstraints, "unsupported or invalid name constraint syntax"),
            Verdict.UnknownCriticalExtension => (HasNotSupportedCriticalExtension, "unhandled critical extension"),
            Verdict.Distrusted => (ExplicitDistrust, "an authority in the chain is distrusted"),
            Verdict.TooComplex => (InvalidExtension, "the chain takes too much work to validate"),
            _ => (InvalidExtension, "a certificate in the chain is malformed"),
        };
        Add(index, status, text);
    }

    /// <summary>As in .NET on Linux, the question is asked only of a chain that is otherwise sound.</summary>
    public void RefuseRevocationCheck(X509RevocationFlag scope)
    {
        if (faults.Exists(list => list.Exists(it => it.Status != NotTimeValid))) return;
        int count = scope == X509RevocationFlag.EndCertificateOnly ? 1 : path.Count;
        if (scope != X509RevocationFlag.EntireChain) count = Math.Min(count, path.Count - 1);
        for (int index = 0; index < count; index++)
            foreach (var status in (ReadOnlySpan<X509ChainStatusFlags>)[RevocationStatusUnknown, OfflineRevocation])
                Add(index, status, "revocation cannot be checked on this platform");
    }

    public void CheckPolicies(OidCollection? application, OidCollection? certificate)
    {
        if (application is not { Count: > 0 } && certificate is not { Count: > 0 }) return;
        try
        {
            var policies = new CertificatePolicyChain(certificates);
            if (policies.MatchesApplicationPolicies(application ?? [])
                && policies.MatchesCertificatePolicies(certificate ?? [])) return;
        }
        catch (CryptographicException error) { Add(0, InvalidExtension, error.Message); }
        for (int index = 0; index < path.Count; index++) Add(index, NotValidForUsage, Strings.Chain_NoPolicyMatch);
    }

    public X509ChainElement[] ChainElements
    {
        get
        {
            var elements = new X509ChainElement[path.Count];
            for (int index = 0; index < path.Count; index++)
                elements[index] = new(certificates[index], [.. faults[index]], "");
            return elements;
        }
    }

    public X509ChainStatus[] ChainStatus
    {
        get
        {
            List<X509ChainStatus> all = [];
            foreach (List<X509ChainStatus> list in faults)
                all.AddRange(list.FindAll(fault => !all.Exists(it => it.Status == fault.Status)));
            return [.. all];
        }
    }

    public bool? Verify(X509VerificationFlags flags, out Exception? exception)
    {
        exception = null;
        return isValidated && UnixChainVerifier.Verify(ChainElements, flags);
    }

    public SafeX509ChainHandle? SafeHandle => null;
    public void Dispose() { }
}

[Overrides(typeof(ChainPal))]
static class ChainPalOverrides
{
    /// <summary>Nothing is cached but what <c>MachineStore</c> read, which no program can change.</summary>
    public static void FlushStores() { }

    /// <summary>A missing issuer is never downloaded.</summary>
    public static IChainPal BuildChain(
        bool useMachineContext, ICertificatePal end, X509Certificate2Collection? extraStore,
        OidCollection? applicationPolicy, OidCollection? certificatePolicy, X509RevocationMode revocationMode,
        X509RevocationFlag revocationFlag, X509Certificate2Collection? customTrustStore, X509ChainTrustMode trustMode,
        DateTime verificationTime, TimeSpan timeout, bool disableDownloads)
    {
        var issuers = new Issuers(trustsMozilla: trustMode == X509ChainTrustMode.System);
        issuers.Add(extraStore, isTrusted: false);
        issuers.Add(UserStore("CA"), isTrusted: false);
        if (trustMode == X509ChainTrustMode.System)
        {
            MachineStore.Added.ForEach(it => issuers.Add(it, isTrusted: true));
            issuers.Add(UserStore("Root"), isTrusted: true);
        }
        else issuers.Add(customTrustStore, isTrusted: true);

        DateTimeOffset time = verificationTime.ToUniversalTime();
        var chain = new Chain(issuers.ChainOf((Certificate)end, time, out bool isTrusted), isTrusted, time);
        if (revocationMode != X509RevocationMode.NoCheck) chain.RefuseRevocationCheck(revocationFlag);
        chain.CheckPolicies(applicationPolicy, certificatePolicy);
        return chain;
    }

    static X509Certificate2Collection UserStore(string name)
    {
        X509Certificate2Collection certificates = [];
        new OpenSslDirectoryBasedStoreProvider(name, OpenFlags.ReadOnly).CloneTo(certificates);
        return certificates;
    }
}
