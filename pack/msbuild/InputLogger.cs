using System;
using System.Collections.Generic;
using System.IO;
using Microsoft.Build.Framework;

/// <summary>Writes what a build read to the file that CILICA_INPUT_LOG names, as lines of a kind and a path.</summary>
/// <remarks>
/// With -getProperty, MSBuild loads only distributed loggers. So an instance in each node forwards the events that
/// matter, and one with no redirector collects them.
/// </remarks>
public sealed class InputLogger : IForwardingLogger
{
    const string MessagePrefix = "cilica-inputs:";

    readonly HashSet<string> lines = [];

    public LoggerVerbosity Verbosity { get; set; }
    public string? Parameters { get; set; }
    public IEventRedirector? BuildEventRedirector { get; set; }
    public int NodeId { get; set; }

    public void Initialize(IEventSource events, int nodeCount) => Initialize(events);

    public void Initialize(IEventSource events) => events.AnyEventRaised += (_, raised) =>
    {
        string[] found = LinesOf(raised);
        if (BuildEventRedirector is null)
            lines.UnionWith(found);
        else if (found.Length > 0)
            BuildEventRedirector.ForwardEvent(raised);
    };

    public void Shutdown()
    {
        if (BuildEventRedirector is null)
            File.WriteAllLines(Environment.GetEnvironmentVariable("CILICA_INPUT_LOG")!, lines);
    }

    static string[] LinesOf(BuildEventArgs raised) => raised switch
    {
        ProjectStartedEventArgs started => [$"project {started.ProjectFile}"],
        ProjectImportedEventArgs { ImportedProjectFile: { Length: > 0 } imported } => [$"import {imported}"],
        BuildMessageEventArgs { SenderName: "Message", Message: { } text } when text.StartsWith(MessagePrefix) =>
            text[MessagePrefix.Length..].Split('\n', StringSplitOptions.RemoveEmptyEntries),
        _ => [],
    };
}
