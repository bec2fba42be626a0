#include "classad/catalogue.h"

#include "base/map.h"
#include "base/suggest.h"
#include "base/vec.h"

typedef struct {
    AttrAds ads;
    TypeSet type;
    AttrUnit unit;
    AttrDefined defined;
    const char *names;
} AttrGroup;

static const AttrGroup groups[] = {
    /* Memory and disk */
    {IN_BOTH, TYPE_INT, UNIT_MIB, DEFINED_ONCE_MEASURED, "MemoryUsage"},
    {IN_BOTH, TYPE_INT, UNIT_KIB, DEFINED_ONCE_MEASURED, "ResidentSetSize"},
    {IN_BOTH, TYPE_INT, UNIT_KIB, DEFINED_ALWAYS, "ImageSize DiskUsage ExecutableSize"},
    {IN_JOB, TYPE_INT, UNIT_KIB, DEFINED_ONCE_MEASURED, "ResidentSetSize_RAW"},
    {IN_JOB, TYPE_INT, UNIT_KIB, DEFINED_ALWAYS,
     "RequestDisk ImageSize_RAW DiskUsage_RAW ExecutableSize_RAW"},
    {IN_JOB, TYPE_INT, UNIT_MIB, DEFINED_ALWAYS, "RequestMemory TransferInputSizeMB"},
    {IN_JOB, TYPE_INT, UNIT_MIB, DEFINED_ONCE_STARTED, "MemoryProvisioned"},
    {IN_JOB, TYPE_INT, UNIT_KIB, DEFINED_ONCE_STARTED, "DiskProvisioned"},
    {IN_JOB, TYPE_INT, UNIT_KIB, DEFINED_SOMETIMES,
     "ProportionalSetSizeKb ProportionalSetSizeKb_RAW BlockReadKbytes BlockWriteKbytes "
     "RecentBlockReadKbytes RecentBlockWriteKbytes"},
    {IN_JOB, TYPE_INT, UNIT_MIB, DEFINED_IF_SUBMITTED,
     "NextRequestMemory MaxRequestMemory MaxTransferInputMB MaxTransferOutputMB GPUsMinMemory "
     "JobVMMemory"},
    {IN_JOB, TYPE_INT | TYPE_REAL, UNIT_MIB, DEFINED_SOMETIMES,
     "GPUsMemoryUsage NetworkIn NetworkOut"},
    {IN_JOB, TYPE_INT | TYPE_REAL, UNIT_BYTES, DEFINED_ONCE_STARTED, "BytesRecvd BytesSent"},
    {IN_JOB, TYPE_INT, UNIT_BYTES, DEFINED_SOMETIMES, "CoreSize BlockReadBytes BlockWriteBytes"},
    {IN_JOB, TYPE_INT, UNIT_KIB, DEFINED_IF_SUBMITTED, "StackSize"},
    {IN_JOB, TYPE_LIST, UNIT_MIB, DEFINED_IF_SUBMITTED, "RetryRequestMemory"},
    {IN_MACHINE, TYPE_INT, UNIT_MIB, DEFINED_ALWAYS,
     "Memory TotalMemory TotalSlotMemory DetectedMemory"},
    {IN_MACHINE, TYPE_INT | TYPE_REAL, UNIT_KIB, DEFINED_ALWAYS,
     "Disk TotalDisk TotalSlotDisk VirtualMemory TotalVirtualMemory"},
    {IN_MACHINE, TYPE_INT, UNIT_MIB, DEFINED_SOMETIMES,
     "GPUs_GlobalMemoryMb CUDAGlobalMemoryMb VM_Memory"},

    /* Processors */
    {IN_JOB, TYPE_INT, UNIT_CORES, DEFINED_ALWAYS, "RequestCpus"},
    {IN_JOB, TYPE_INT, UNIT_CORES, DEFINED_ONCE_STARTED, "CpusProvisioned"},
    {IN_BOTH, TYPE_REAL, UNIT_CORES, DEFINED_ONCE_MEASURED, "CpusUsage"},
    {IN_MACHINE, TYPE_INT | TYPE_REAL, UNIT_CORES, DEFINED_ALWAYS,
     "Cpus TotalCpus TotalSlotCpus DetectedCpus LoadAvg CondorLoadAvg TotalLoadAvg "
     "TotalCondorLoadAvg"},
    {IN_JOB, TYPE_INT, UNIT_COUNT, DEFINED_IF_SUBMITTED, "RequestGPUs"},
    {IN_JOB, TYPE_INT | TYPE_REAL, UNIT_COUNT, DEFINED_SOMETIMES,
     "GPUsProvisioned GPUsUsage GPUsAverageUsage"},
    {IN_MACHINE, TYPE_INT | TYPE_REAL, UNIT_COUNT, DEFINED_SOMETIMES,
     "GPUs TotalGPUs TotalSlotGPUs"},

    /* Moments */
    {IN_JOB, TYPE_INT, UNIT_EPOCH, DEFINED_ALWAYS, "QDate EnteredCurrentStatus LastSuspensionTime"},
    {IN_BOTH, TYPE_INT, UNIT_EPOCH, DEFINED_ALWAYS, "CurrentTime"},
    {IN_JOB, TYPE_INT, UNIT_EPOCH, DEFINED_ONCE_STARTED,
     "JobStartDate JobCurrentStartDate JobCurrentStartExecutingDate LastMatchTime "
     "LastJobLeaseRenewal"},
    {IN_JOB, TYPE_INT, UNIT_EPOCH, DEFINED_WHILE_RUNNING, "ShadowBday"},
    {IN_JOB, TYPE_INT, UNIT_EPOCH, DEFINED_ONCE_EVICTED, "LastVacateTime"},
    {IN_JOB, TYPE_INT, UNIT_EPOCH, DEFINED_AFTER_EXIT, "CompletionDate JobFinishedHookDone"},
    {IN_JOB, TYPE_INT, UNIT_EPOCH, DEFINED_IF_SUBMITTED,
     "DeferralTime TimerRemove x509UserProxyExpiration"},
    {IN_JOB, TYPE_INT, UNIT_EPOCH, DEFINED_SOMETIMES,
     "ServerTime JobLastStartDate LastRejMatchTime FirstJobMatchDate JobDisconnectedDate "
     "JobCurrentStartTransferInputDate JobCurrentFinishTransferInputDate "
     "JobCurrentStartTransferOutputDate JobCurrentFinishTransferOutputDate TransferInQueued "
     "TransferInStarted TransferInFinished TransferOutQueued TransferOutStarted "
     "TransferOutFinished StageInStart StageInFinish StageOutStart StageOutFinish "
     "DelegatedProxyExpiration JobMaterializeDate"},
    {IN_MACHINE, TYPE_INT, UNIT_EPOCH, DEFINED_ALWAYS,
     "EnteredCurrentState EnteredCurrentActivity MyCurrentTime DaemonStartTime "
     "DaemonLastReconfigTime LastBenchmark"},
    {IN_MACHINE, TYPE_INT, UNIT_EPOCH, DEFINED_ONCE_STARTED, "JobStart"},
    {IN_MACHINE, TYPE_INT, UNIT_EPOCH, DEFINED_SOMETIMES,
     "LastHeardFrom ClaimEndTime LastPeriodicCheckpoint LastDrainStartTime LastDrainStopTime "
     "LastFetchWorkSpawned LastFetchWorkCompleted MachineLastMatchTime MonitorSelfTime "
     "ExpectedMachineGracefulDrainingCompletion ExpectedMachineQuickDrainingCompletion"},

    /* Durations */
    {IN_JOB, TYPE_INT | TYPE_REAL, UNIT_SECONDS, DEFINED_ALWAYS,
     "RemoteWallClockTime RemoteUserCpu RemoteSysCpu CumulativeRemoteUserCpu "
     "CumulativeRemoteSysCpu CumulativeSlotTime CumulativeSuspensionTime CommittedTime "
     "CommittedSlotTime CommittedSuspensionTime JobLeaseDuration"},
    {IN_JOB, TYPE_INT | TYPE_REAL, UNIT_SECONDS, DEFINED_SOMETIMES,
     "LastRemoteWallClockTime ActivationDuration ActivationSetupDuration "
     "ActivationExecutionDuration ActivationTeardownDuration CumulativeTransferTime "
     "InitialWaitDuration JobDuration LocalUserCpu LocalSysCpu IOWait StatsLifetimeStarter "
     "RecentStatsLifetimeStarter"},
    {IN_JOB, TYPE_INT, UNIT_SECONDS, DEFINED_IF_SUBMITTED,
     "AllowedJobDuration AllowedExecuteDuration JobMaxVacateTime KillSigTimeout KeepClaimIdle "
     "DeferralWindow DeferralPrepTime NextJobStartDelay DelegateJobGSICredentialsLifetime "
     "BatchRuntime"},
    {IN_BOTH, TYPE_INT, UNIT_SECONDS, DEFINED_IF_SUBMITTED, "MaxJobRetirementTime"},
    {IN_MACHINE, TYPE_INT, UNIT_SECONDS, DEFINED_ALWAYS,
     "KeyboardIdle ConsoleIdle MachineMaxVacateTime RetirementTimeRemaining TimeToLive"},
    {IN_MACHINE, TYPE_INT, UNIT_SECONDS, DEFINED_ONCE_STARTED, "TotalJobRunTime TotalClaimRunTime"},
    {IN_MACHINE, TYPE_INT | TYPE_REAL, UNIT_SECONDS, DEFINED_SOMETIMES,
     "TotalJobSuspendTime TotalClaimSuspendTime CpuBusyTime MonitorSelfAge NextFetchWorkDelay "
     "CLAIM_WORKLIFE ExpectedMachineGracefulDrainingBadput ExpectedMachineQuickDrainingBadput "
     "TotalMachineDrainingBadput TotalMachineDrainingUnclaimedTime TotalTimeOwnerIdle "
     "TotalTimeUnclaimedIdle TotalTimeUnclaimedBenchmarking TotalTimeMatchedIdle "
     "TotalTimeClaimedIdle TotalTimeClaimedBusy TotalTimeClaimedSuspended "
     "TotalTimeClaimedRetiring TotalTimePreemptingVacating TotalTimePreemptingKilling "
     "TotalTimeBackfillIdle TotalTimeBackfillBusy TotalTimeBackfillKilling"},

    /* A job's state and history */
    {IN_JOB, TYPE_INT, UNIT_CODE, DEFINED_ALWAYS, "JobStatus JobNotification ExitStatus"},
    {IN_BOTH, TYPE_INT, UNIT_CODE, DEFINED_ALWAYS, "JobUniverse"},
    {IN_JOB, TYPE_INT, UNIT_CODE, DEFINED_SOMETIMES,
     "LastJobStatus JobSubmitMethod JobStatusOnRelease"},
    {IN_JOB, TYPE_INT, UNIT_CODE, DEFINED_WHILE_HELD, "HoldReasonCode HoldReasonSubCode"},
    {IN_JOB, TYPE_STRING, UNIT_NONE, DEFINED_WHILE_HELD, "HoldReason"},
    {IN_JOB, TYPE_INT, UNIT_COUNT, DEFINED_ONCE_HELD, "NumHolds"},
    {IN_JOB, TYPE_AD, UNIT_NONE, DEFINED_ONCE_HELD, "NumHoldsByReason"},
    {IN_JOB, TYPE_INT, UNIT_CODE, DEFINED_ONCE_RELEASED,
     "LastHoldReasonCode LastHoldReasonSubCode"},
    {IN_JOB, TYPE_STRING, UNIT_NONE, DEFINED_ONCE_RELEASED, "LastHoldReason ReleaseReason"},
    {IN_JOB, TYPE_INT, UNIT_CODE, DEFINED_ONCE_EVICTED, "VacateReasonCode VacateReasonSubCode"},
    {IN_JOB, TYPE_STRING, UNIT_NONE, DEFINED_ONCE_EVICTED, "VacateReason"},
    {IN_JOB, TYPE_INT, UNIT_COUNT, DEFINED_ONCE_EVICTED, "NumVacates"},
    {IN_JOB, TYPE_AD, UNIT_NONE, DEFINED_ONCE_EVICTED, "NumVacatesByReason"},
    {IN_JOB, TYPE_INT, UNIT_CODE, DEFINED_AFTER_EXIT, "ExitCode ExitSignal"},
    {IN_JOB, TYPE_BOOL, UNIT_NONE, DEFINED_AFTER_EXIT, "JobCoreDumped TerminationPending"},
    {IN_JOB, TYPE_STRING, UNIT_NONE, DEFINED_AFTER_EXIT, "ExitReason"},
    {IN_JOB, TYPE_AD, UNIT_NONE, DEFINED_AFTER_EXIT, "ToE"},
    {IN_JOB, TYPE_STRING, UNIT_NONE, DEFINED_ONCE_REMOVED, "RemoveReason"},
    {IN_JOB, TYPE_INT, UNIT_COUNT, DEFINED_ALWAYS,
     "NumJobStarts NumJobCompletions NumRestarts NumSystemHolds NumCkpts TotalSuspensions "
     "TotalSubmitProcs CurrentHosts MinHosts MaxHosts"},
    {IN_JOB, TYPE_INT, UNIT_COUNT, DEFINED_ONCE_STARTED,
     "JobRunCount NumShadowStarts NumJobMatches OrigMaxHosts"},
    {IN_BOTH, TYPE_INT, UNIT_COUNT, DEFINED_ONCE_MEASURED, "NumPids"},
    {IN_JOB, TYPE_INT, UNIT_COUNT, DEFINED_SOMETIMES,
     "NumShadowExceptions NumJobReconnects TotalJobReconnectAttempts JobCurrentReconnectAttempt "
     "NumInputTransferStarts NumOutputTransferStarts NumVacatesPreExecution NumCkpts_RAW "
     "BlockReads BlockWrites RecentBlockReads RecentBlockWrites ScratchDirFileCount "
     "RetryRequestMemoryIndex DAGManNodeRetry"},
    {IN_JOB, TYPE_STRING, UNIT_NONE, DEFINED_WHILE_RUNNING, "RemoteHost"},
    {IN_JOB, TYPE_INT, UNIT_NONE, DEFINED_WHILE_RUNNING, "RemoteSlotID"},
    {IN_JOB, TYPE_STRING, UNIT_NONE, DEFINED_SOMETIMES,
     "LastRemoteHost LastRemotePool RemotePool LastRejMatchReason LastPublicClaimId "
     "StartdPrincipal AutoClusterAttrs EditedClusterAttrs ProvisionedResources ShadowIpAddr "
     "ShadowVersion TransferSocket OrigCmd OrigIwd GridJobId GridJobStatus"},
    {IN_JOB, TYPE_BOOL, UNIT_NONE, DEFINED_SOMETIMES,
     "TransferringInput TransferringOutput TransferQueued"},
    {IN_JOB, TYPE_AD, UNIT_NONE, DEFINED_SOMETIMES,
     "TransferInputStats TransferOutputStats NumVacatesByReasonPreExecution ChirpDelayedAttrs"},
    {IN_JOB, TYPE_INT | TYPE_REAL, UNIT_NONE, DEFINED_SOMETIMES,
     "AutoClusterId MachineAttrCpus0 MachineAttrSlotWeight0 DAGManJobId JobPid"},

    /* What a submit file gives */
    {IN_JOB, TYPE_INT, UNIT_NONE, DEFINED_ALWAYS, "ClusterId ProcId JobPrio"},
    {IN_JOB, TYPE_STRING, UNIT_NONE, DEFINED_ALWAYS,
     "Owner User Cmd Iwd In Out Err Environment ShouldTransferFiles"},
    {IN_BOTH, TYPE_STRING, UNIT_NONE, DEFINED_ALWAYS,
     "MyType TargetType GlobalJobId CondorVersion CondorPlatform"},
    {IN_BOTH, TYPE_BOOL, UNIT_NONE, DEFINED_ALWAYS, "Requirements"},
    {IN_BOTH, TYPE_INT | TYPE_REAL, UNIT_NONE, DEFINED_ALWAYS, "Rank"},
    {IN_JOB, TYPE_BOOL, UNIT_NONE, DEFINED_ALWAYS, "ExitBySignal LeaveJobInQueue"},
    {IN_JOB, TYPE_BOOL, UNIT_NONE, DEFINED_IF_SUBMITTED,
     "PeriodicHold PeriodicRelease PeriodicRemove PeriodicVacate OnExitHold OnExitRemove "
     "NiceUser StreamIn StreamOut StreamErr TransferIn TransferOut TransferErr "
     "TransferExecutable TransferContainer PreserveRelativePaths EncryptExecuteDirectory "
     "WantGracefulRemoval WantIOProxy WantRemoteUpdates WantDocker WantContainer WantDockerImage "
     "WantSIF WantSandboxImage WantFlocking WantFTOnCheckpoint WantCheckpointSignal "
     "WantParallelScheduling InteractiveJob IsNoopJob RunAsOwner LoadProfile SpoolOnEvict "
     "RequireGPUs OtherJobRemoveRequirements"},
    {IN_JOB, TYPE_INT | TYPE_REAL, UNIT_NONE, DEFINED_IF_SUBMITTED,
     "UserLogUseXML PreJobPrio1 PreJobPrio2 PostJobPrio1 PostJobPrio2 GPUsMinCapability "
     "GPUsMaxCapability GPUsMinRuntime"},
    {IN_JOB, TYPE_INT, UNIT_CODE, DEFINED_IF_SUBMITTED,
     "PeriodicHoldSubCode PeriodicVacateSubCode OnExitHoldSubCode JobSuccessExitCode "
     "SuccessCheckpointExitCode SuccessCheckpointExitSignal"},
    {IN_JOB, TYPE_INT, UNIT_COUNT, DEFINED_IF_SUBMITTED,
     "JobMaxRetries JobMaterializeLimit JobMaterializeMaxIdle JobMachineAttrsHistoryLength"},
    {IN_JOB, TYPE_STRING, UNIT_NONE, DEFINED_IF_SUBMITTED,
     "Args Arguments Env AcctGroup AcctGroupUser ProjectName JobBatchName JobBatchId "
     "JobDescription JobSetName JobSubmitFile UserLog NotifyUser EmailAttributes "
     "ConcurrencyLimits ConcurrencyLimitsExpr PeriodicHoldReason PeriodicVacateReason "
     "OnExitHoldReason KillSig RemoveKillSig HoldKillSig WhenToTransferOutput TransferInput "
     "TransferOutput TransferOutputRemaps TransferCheckpoint TransferPlugins OutputDestination "
     "DockerImage ContainerImage ContainerTargetDir GridResource JobVMType JobMachineAttrs "
     "OutputDirectory JobAdInformationAttrs HookKeyword BatchQueue BatchProject TransformOnEvict "
     "TransformBody_RequestMemory OAuthServicesNeeded x509userproxy x509userproxysubject "
     "x509UserProxyVOName x509UserProxyFirstFQAN x509UserProxyFQAN x509UserProxyEmail "
     "SubmitEventNotes DAGNodeName DAGParentNodeNames DAGManNodesLog DAGManNodesMask"},
    {IN_BOTH, TYPE_STRING, UNIT_NONE, DEFINED_IF_SUBMITTED, "AccountingGroup"},
    {IN_JOB, TYPE_ANY, UNIT_NONE, DEFINED_IF_SUBMITTED,
     "CronMinute CronHour CronDayOfMonth CronMonth CronDayOfWeek"},
    {IN_JOB, TYPE_STRING, UNIT_NONE, DEFINED_SOMETIMES,
     "OsUser NTDomain AuthTokenSubject AuthTokenIssuer AuthTokenGroups AuthTokenScopes "
     "AuthTokenId SubmitterGroup SubmitterNegotiatingGroup"},
    {IN_BOTH, TYPE_STRING, UNIT_NONE, DEFINED_SOMETIMES,
     "FileSystemDomain UidDomain MyAddress StartdIpAddr PublicClaimId AssignedGPUs"},

    /* A DAG's own job */
    {IN_JOB, TYPE_INT, UNIT_COUNT, DEFINED_SOMETIMES,
     "DAG_NodesTotal DAG_NodesDone DAG_NodesFailed DAG_NodesFutile DAG_NodesQueued "
     "DAG_NodesReady DAG_NodesUnready DAG_NodesPrerun DAG_NodesPostrun DAG_JobsSubmitted "
     "DAG_JobsIdle DAG_JobsRunning DAG_JobsHeld DAG_JobsCompleted DAGMan_MaxJobs DAGMan_MaxIdle "
     "DAGMan_MaxPreScripts DAGMan_MaxPostScripts DAGMan_MaxHoldScripts"},
    {IN_JOB, TYPE_INT, UNIT_CODE, DEFINED_SOMETIMES, "DAG_Status DAG_InRecovery"},

    /* Slots and machines */
    {IN_MACHINE, TYPE_STRING, UNIT_NONE, DEFINED_ALWAYS,
     "Name Machine State Activity Arch OpSys OpSysAndVer OpSysLegacy OpSysName OpSysLongName "
     "OpSysShortName SlotType MachineResources UtsnameMachine UtsnameNodename UtsnameRelease "
     "UtsnameSysname UtsnameVersion"},
    {IN_MACHINE, TYPE_INT | TYPE_REAL, UNIT_NONE, DEFINED_ALWAYS,
     "SlotID SlotTypeID SlotWeight OpSysVer OpSysMajorVer ClockDay ClockMin CurrentRank"},
    {IN_MACHINE, TYPE_INT, UNIT_COUNT, DEFINED_ALWAYS,
     "TotalSlots JobStarts RecentJobStarts JobPreemptions RecentJobPreemptions "
     "JobRankPreemptions RecentJobRankPreemptions JobUserPrioPreemptions "
     "RecentJobUserPrioPreemptions"},
    {IN_MACHINE, TYPE_BOOL, UNIT_NONE, DEFINED_ALWAYS,
     "Start WithinResourceLimits IsOwner CpuBusy HasFileTransfer PREEMPT SUSPEND CONTINUE KILL "
     "WANT_SUSPEND WANT_VACATE"},
    {IN_MACHINE, TYPE_STRING, UNIT_NONE, DEFINED_ONCE_STARTED,
     "JobId RemoteOwner RemoteUser RemoteScheddName ClientMachine RemoteNegotiatingGroup"},
    {IN_MACHINE, TYPE_BOOL, UNIT_NONE, DEFINED_SOMETIMES,
     "WANT_HOLD PartitionableSlot DynamicSlot BackfillSlot Draining AcceptedWhileDraining "
     "Offline IsLocalStartd CpuIsBusy RemoteAutoregroup CanHibernate Unhibernate IsWakeAble "
     "HasDocker HasSingularity HasContainer HasDockerURL HasSIF HasSandboxImage "
     "HasUserNamespaces HasJava HasVM HasMPI HasTDP HasSshd HasIOProxy HasReconnect "
     "HasJobDeferral HasRotationalScratch HasEncryptExecuteDirectory HasPerFileEncryption "
     "HasJobTransferPlugins HasSelfCheckpointTransfers HasTransferInputRemaps HasJICLocalConfig "
     "HasJICLocalStdin has_avx has_avx2 has_avx512f has_avx512dq has_avx512_vnni has_sse4_1 "
     "has_sse4_2 has_ssse3"},
    {IN_MACHINE, TYPE_STRING, UNIT_NONE, DEFINED_SOMETIMES,
     "JobState "
     "WANT_HOLD_REASON Microarch HasFileTransferPluginMethods StarterAbilityList RemoteGroup "
     "PreemptingOwner PreemptingUser DrainReason DrainingRequestId DockerVersion "
     "SingularityVersion JavaVersion JavaVendor VM_Type HardwareAddress SubnetMask "
     "HibernationState AddressV1 AuthenticatedIdentity AuthenticationMethod "
     "COLLECTOR_HOST_STRING CondorScratchDir GPUs_DeviceName CUDADeviceName"},
    {IN_MACHINE, TYPE_INT | TYPE_REAL, UNIT_NONE, DEFINED_SOMETIMES,
     "WANT_HOLD_SUBCODE DSlotId ParentSlotId NumDynamicSlots Mips KFlops CpuFamily "
     "CpuModelNumber CpuCacheSize PreemptingRank HibernationLevel VM_AvailNum "
     "UpdateSequenceNumber DaemonCoreDutyCycle RecentDaemonCoreDutyCycle MonitorSelfCPUUsage "
     "MonitorSelfImageSize MonitorSelfResidentSetSize GPUs_Capability GPUs_DriverVersion "
     "GPUs_MaxSupportedVersion CUDACapability CUDADriverVersion CUDAMaxSupportedVersion"},
    {IN_MACHINE, TYPE_LIST, UNIT_NONE, DEFINED_SOMETIMES,
     "AvailableGPUs OfflineUniverses ChildName ChildState ChildActivity ChildCpus ChildMemory "
     "ChildDisk ChildGPUs ChildRemoteOwner ChildRemoteUser ChildAccountingGroup ChildCurrentRank "
     "ChildEnteredCurrentState ChildRetirementTimeRemaining"},
    {IN_MACHINE, TYPE_ANY, UNIT_NONE, DEFINED_SOMETIMES, "DetectedGPUs"},

    /* Ours */
    {IN_JOB, TYPE_STRING, UNIT_NONE, DEFINED_SOMETIMES,
     "MemoryTimeline PlimsollAdvice PlimsollRemark PlimsollTerms PlimsollWaitReason "
     "PlimsollErrorTail PlimsollItem PlimsollTransforms PlimsollSpool SlurmJobId"},
    {IN_JOB, TYPE_INT, UNIT_COUNT, DEFINED_SOMETIMES,
     "PlimsollAfter PlimsollCapture PlimsollGrowths PlimsollRetries PlimsollLargerRestarts"},
    {IN_JOB, TYPE_REAL, UNIT_SECONDS, DEFINED_SOMETIMES,
     "PlimsollMemoryWait PlimsollCumulativeMemoryWait"},
    {IN_MACHINE, TYPE_AD, UNIT_NONE, DEFINED_SOMETIMES, "PlimsollStopped"},
    {IN_JOB, TYPE_AD, UNIT_NONE, DEFINED_SOMETIMES, "PlimsollUntransformed"},
    {IN_JOB, TYPE_BOOL, UNIT_NONE, DEFINED_SOMETIMES,
     "PlimsollAutoMemory PlimsollHeldForMemory PlimsollPack PlimsollRerunAfterWait "
     "PlimsollReserved PlimsollIsCommand PlimsollPassHeld"},
};

typedef struct {
    Arena arena;
    VEC(AttrInfo) attributes;
    Map by_name;
} Catalogue;

/* Spelt out from the groups at first use, and kept for the life of the process. */
static const Catalogue *catalogue(void)
{
    static Catalogue all = {.by_name = {.ignore_case = true, .arena = &all.arena}};
    if (all.attributes.count)
        return &all;

    for (const AttrGroup *group = groups; group < groups + COUNT_OF(groups); group++) {
        Str rest = str_from(group->names), name;
        while (str_next_token(&rest, " ", &name))
            VEC_PUSH_IN(&all.arena, &all.attributes,
                        (AttrInfo){arena_cstr(&all.arena, name), group->ads, group->type,
                                   group->unit, group->defined});
    }
    VEC_EACH(info, &all.attributes)
        map_put(&all.by_name, str_from(info->name), info);
    return &all;
}

const AttrInfo *catalogue_find(Str name)
{
    return map_get(&catalogue()->by_name, name);
}

const AttrInfo *catalogue_at(size_t index)
{
    const Catalogue *all = catalogue();
    return index < all->attributes.count ? &all->attributes.items[index] : NULL;
}

const char *catalogue_suggest(Str typed, AttrAds ads)
{
    Suggestion suggestion = {.typed = typed};
    VEC_EACH(info, &catalogue()->attributes)
        if (info->ads & ads)
            suggestion_offer(&suggestion, info->name);
    return suggestion.best;
}

const char *attr_undefined_when(AttrDefined defined)
{
    static const char *const phrases[DEFINED_SOMETIMES + 1] = {
        [DEFINED_ONCE_STARTED] = "until the job starts",
        [DEFINED_WHILE_RUNNING] = "unless the job is running",
        [DEFINED_ONCE_MEASURED] = "until the first usage reading",
        [DEFINED_ONCE_EVICTED] = "until the job is first evicted",
        [DEFINED_WHILE_HELD] = "unless the job is held",
        [DEFINED_ONCE_HELD] = "until the job is first held",
        [DEFINED_ONCE_RELEASED] = "until the job is first released",
        [DEFINED_AFTER_EXIT] = "until the job exits",
        [DEFINED_ONCE_REMOVED] = "unless the job was removed",
        [DEFINED_IF_SUBMITTED] = "unless the submit file sets it",
    };
    return phrases[defined];
}
