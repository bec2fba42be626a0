<c>
    <a n="MyType"><s>SubmitEvent</s></a>
    <a n="EventTypeNumber"><i>0</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>0</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:40.000</s></a>
    <a n="SubmitHost"><s>&lt;127.0.0.1:0?alias=a&amp;b&gt;</s></a>
    <a n="LogNotes"><s>DAG Node: A</s></a>
    <a n="UserNotes"><s>\\x1b[2J "é" \\ &amp; } ... 005 (007.000.000) 2027-01-02 06:00:00 Job terminated. ... &lt;/c&gt;</s></a>
</c>
<c>
    <a n="MyType"><s>SubmitEvent</s></a>
    <a n="EventTypeNumber"><i>0</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:41.000</s></a>
    <a n="SubmitHost"><s>&lt;127.0.0.1:0&gt;</s></a>
    <a n="UserNotes"><s>DAG Node: not one</s></a>
</c>
<c>
    <a n="MyType"><s>ExecuteEvent</s></a>
    <a n="EventTypeNumber"><i>1</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>2</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:42.000</s></a>
    <a n="ExecuteHost"><s>&lt;127.0.0.1:0&gt;</s></a>
    <a n="SlotName"><s>slot1_1@a</s></a>
    <a n="ExecuteProps"><c>
        <a n="Cpus"><i>1</i></a>
        <a n="Disk"><i>222312484000</i></a>
        <a n="GPUs"><i>2</i></a>
        <a n="Memory"><i>128</i></a>
        <a n="a_licence_with_a_long_name"><i>1</i></a>
    </c></a>
</c>
<c>
    <a n="MyType"><s>JobImageSizeEvent</s></a>
    <a n="EventTypeNumber"><i>6</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>3</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:43.000</s></a>
    <a n="Size"><i>205792</i></a>
    <a n="MemoryUsage"><i>201</i></a>
    <a n="ResidentSetSize"><i>205452</i></a>
</c>
<c>
    <a n="MyType"><s>AttributeUpdateEvent</s></a>
    <a n="EventTypeNumber"><i>33</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>4</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:44.000</s></a>
    <a n="Attribute"><s>RequestMemory</s></a>
    <a n="PriorValue"><s>128</s></a>
    <a n="Value"><s>256</s></a>
</c>
<c>
    <a n="MyType"><s>AttributeUpdateEvent</s></a>
    <a n="EventTypeNumber"><i>33</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>5</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:45.000</s></a>
    <a n="Attribute"><s>RequestMemory</s></a>
    <a n="Value"><s>512</s></a>
</c>
<c>
    <a n="MyType"><s>JobSuspendedEvent</s></a>
    <a n="EventTypeNumber"><i>10</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>6</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:46.000</s></a>
    <a n="NumberOfPIDs"><i>3</i></a>
</c>
<c>
    <a n="MyType"><s>JobUnsuspendedEvent</s></a>
    <a n="EventTypeNumber"><i>11</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>7</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:47.000</s></a>
</c>
<c>
    <a n="MyType"><s>RemoteErrorEvent</s></a>
    <a n="EventTypeNumber"><i>21</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>8</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:48.000</s></a>
    <a n="ExecuteHost"><s>slot1_1@a</s></a>
    <a n="ErrorMsg"><s>\\x1b[2J "é" \\ &amp; } ... 005 (007.000.000) 2027-01-02 06:00:00 Job terminated. ... &lt;/c&gt;</s></a>
    <a n="HoldReasonCode"><i>34</i></a>
    <a n="HoldReasonSubCode"><i>102</i></a>
    <a n="Daemon"><s>starter</s></a>
</c>
<c>
    <a n="MyType"><s>JobEvictedEvent</s></a>
    <a n="EventTypeNumber"><i>4</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>9</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:49.000</s></a>
    <a n="Reason"><s>\\x1b[2J "é" \\ &amp; } ... 005 (007.000.000) 2027-01-02 06:00:00 Job terminated. ... &lt;/c&gt;</s></a>
    <a n="ReasonCode"><i>34</i></a>
    <a n="ReasonSubCode"><i>102</i></a>
    <a n="TerminatedAndRequeued"><b v="f"/></a>
    <a n="RunRemoteUsage"><s>Usr 1 01:01:01, Sys 0 00:00:02</s></a>
    <a n="CpusUsage"><r>0.25</r></a>
    <a n="RequestCpus"><i>1</i></a>
    <a n="Cpus"><i>1</i></a>
    <a n="DiskUsage"><i>750</i></a>
    <a n="RequestDisk"><i>220200960000</i></a>
    <a n="Disk"><i>222312484000</i></a>
    <a n="RequestGPUs"><i>2</i></a>
    <a n="GPUs"><i>2</i></a>
    <a n="AssignedGPUs"><s>GPU-0,GPU-1</s></a>
    <a n="MemoryUsage"><i>201</i></a>
    <a n="RequestMemory"><i>100</i></a>
    <a n="Memory"><i>128</i></a>
    <a n="Requesta_licence_with_a_long_name"><i>1</i></a>
    <a n="a_licence_with_a_long_name"><i>1</i></a>
</c>
<c>
    <a n="MyType"><s>JobEvictedEvent</s></a>
    <a n="EventTypeNumber"><i>4</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>10</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:50.000</s></a>
    <a n="Reason"><s>Partitionable Resources</s></a>
    <a n="ReasonCode"><i>0</i></a>
    <a n="ReasonSubCode"><i>0</i></a>
    <a n="TerminatedAndRequeued"><b v="t"/></a>
    <a n="RunRemoteUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="TerminatedNormally"><b v="f"/></a>
    <a n="TerminatedBySignal"><i>9</i></a>
    <a n="CpusUsage"><r>0.25</r></a>
    <a n="RequestCpus"><i>1</i></a>
    <a n="Cpus"><i>1</i></a>
    <a n="DiskUsage"><i>750</i></a>
    <a n="RequestDisk"><i>220200960000</i></a>
    <a n="Disk"><i>222312484000</i></a>
    <a n="RequestGPUs"><i>2</i></a>
    <a n="GPUs"><i>2</i></a>
    <a n="AssignedGPUs"><s>GPU-0,GPU-1</s></a>
    <a n="MemoryUsage"><i>201</i></a>
    <a n="RequestMemory"><i>100</i></a>
    <a n="Memory"><i>128</i></a>
    <a n="Requesta_licence_with_a_long_name"><i>1</i></a>
    <a n="a_licence_with_a_long_name"><i>1</i></a>
</c>
<c>
    <a n="MyType"><s>JobEvictedEvent</s></a>
    <a n="EventTypeNumber"><i>4</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>11</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:51.000</s></a>
    <a n="ReasonCode"><i>0</i></a>
    <a n="ReasonSubCode"><i>0</i></a>
    <a n="TerminatedAndRequeued"><b v="f"/></a>
    <a n="RunRemoteUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="CpusUsage"><r>0.25</r></a>
    <a n="RequestCpus"><i>1</i></a>
    <a n="Cpus"><i>1</i></a>
    <a n="DiskUsage"><i>750</i></a>
    <a n="RequestDisk"><i>220200960000</i></a>
    <a n="Disk"><i>222312484000</i></a>
    <a n="RequestGPUs"><i>2</i></a>
    <a n="GPUs"><i>2</i></a>
    <a n="AssignedGPUs"><s>GPU-0,GPU-1</s></a>
    <a n="MemoryUsage"><i>201</i></a>
    <a n="RequestMemory"><i>100</i></a>
    <a n="Memory"><i>128</i></a>
    <a n="Requesta_licence_with_a_long_name"><i>1</i></a>
    <a n="a_licence_with_a_long_name"><i>1</i></a>
</c>
<c>
    <a n="MyType"><s>JobHeldEvent</s></a>
    <a n="EventTypeNumber"><i>12</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>12</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:52.000</s></a>
    <a n="HoldReason"><s>\\x1b[2J "é" \\ &amp; } ... 005 (007.000.000) 2027-01-02 06:00:00 Job terminated. ... &lt;/c&gt;</s></a>
    <a n="HoldReasonCode"><i>34</i></a>
    <a n="HoldReasonSubCode"><i>102</i></a>
</c>
<c>
    <a n="MyType"><s>JobHeldEvent</s></a>
    <a n="EventTypeNumber"><i>12</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>13</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:53.000</s></a>
    <a n="HoldReason"><s>...</s></a>
    <a n="HoldReasonCode"><i>1</i></a>
    <a n="HoldReasonSubCode"><i>0</i></a>
</c>
<c>
    <a n="MyType"><s>JobHeldEvent</s></a>
    <a n="EventTypeNumber"><i>12</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>14</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:54.000</s></a>
    <a n="HoldReason"><s>C:\\033 \\0 \\</s></a>
    <a n="HoldReasonCode"><i>1</i></a>
    <a n="HoldReasonSubCode"><i>0</i></a>
</c>
<c>
    <a n="MyType"><s>JobReleaseEvent</s></a>
    <a n="EventTypeNumber"><i>13</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>15</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:55.000</s></a>
    <a n="Reason"><s>\\x1b[2J "é" \\ &amp; } ... 005 (007.000.000) 2027-01-02 06:00:00 Job terminated. ... &lt;/c&gt;</s></a>
</c>
<c>
    <a n="MyType"><s>GenericEvent</s></a>
    <a n="EventTypeNumber"><i>8</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>16</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:56.000</s></a>
    <a n="Info"><s>\\x1b[2J "é" \\ &amp; } ... 005 (007.000.000) 2027-01-02 06:00:00 Job terminated. ... &lt;/c&gt;</s></a>
</c>
<c>
    <a n="MyType"><s>GenericEvent</s></a>
    <a n="EventTypeNumber"><i>8</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>17</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:57.000</s></a>
    <a n="Info"><s>...</s></a>
</c>
<c>
    <a n="MyType"><s>JobTerminatedEvent</s></a>
    <a n="EventTypeNumber"><i>5</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>18</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:58.000</s></a>
    <a n="RunRemoteUsage"><s>Usr 0 00:00:01, Sys 0 00:00:02</s></a>
    <a n="TotalRemoteUsage"><s>Usr 0 00:00:03, Sys 0 00:00:04</s></a>
    <a n="TerminatedNormally"><b v="t"/></a>
    <a n="ReturnValue"><i>3</i></a>
    <a n="CpusUsage"><r>0.25</r></a>
    <a n="RequestCpus"><i>1</i></a>
    <a n="Cpus"><i>1</i></a>
    <a n="DiskUsage"><i>750</i></a>
    <a n="RequestDisk"><i>220200960000</i></a>
    <a n="Disk"><i>222312484000</i></a>
    <a n="RequestGPUs"><i>2</i></a>
    <a n="GPUs"><i>2</i></a>
    <a n="AssignedGPUs"><s>GPU-0,GPU-1</s></a>
    <a n="MemoryUsage"><i>201</i></a>
    <a n="RequestMemory"><i>100</i></a>
    <a n="Memory"><i>128</i></a>
    <a n="Requesta_licence_with_a_long_name"><i>1</i></a>
    <a n="a_licence_with_a_long_name"><i>1</i></a>
</c>
<c>
    <a n="MyType"><s>JobTerminatedEvent</s></a>
    <a n="EventTypeNumber"><i>5</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>19</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:06:59.000</s></a>
    <a n="RunRemoteUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="TotalRemoteUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="TerminatedNormally"><b v="f"/></a>
    <a n="TerminatedBySignal"><i>11</i></a>
</c>
<c>
    <a n="MyType"><s>PostScriptTerminatedEvent</s></a>
    <a n="EventTypeNumber"><i>16</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>20</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:07:00.000</s></a>
    <a n="DAGNodeName"><s>A</s></a>
    <a n="TerminatedNormally"><b v="t"/></a>
    <a n="ReturnValue"><i>1</i></a>
</c>
<c>
    <a n="MyType"><s>PostScriptTerminatedEvent</s></a>
    <a n="EventTypeNumber"><i>16</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>21</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:07:01.000</s></a>
    <a n="DAGNodeName"><s>A</s></a>
    <a n="TerminatedNormally"><b v="f"/></a>
    <a n="TerminatedBySignal"><i>9</i></a>
</c>
<c>
    <a n="MyType"><s>PreSkipEvent</s></a>
    <a n="EventTypeNumber"><i>34</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>22</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:07:02.000</s></a>
    <a n="SkipEventLogNotes"><s>DAG Node: B</s></a>
</c>
<c>
    <a n="MyType"><s>JobAbortedEvent</s></a>
    <a n="EventTypeNumber"><i>9</i></a>
    <a n="Cluster"><i>7</i></a>
    <a n="Proc"><i>23</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2027-01-02T06:07:03.000</s></a>
    <a n="Reason"><s>\\x1b[2J "é" \\ &amp; } ... 005 (007.000.000) 2027-01-02 06:00:00 Job terminated. ... &lt;/c&gt;</s></a>
</c>
