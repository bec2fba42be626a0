#include "eventlog/record_fields.h"

#include "base/alloc.h"

#define AT(member) offsetof(Event, member)

static const RecordLayout layouts[] = {
    [EVENT_SUBMIT] = {"SubmitEvent",
                      {{"SubmitHost", FIELD_STR, AT(host)},
                       {"LogNotes", FIELD_DAG_NOTE, AT(dag_node)},
                       {"UserNotes", FIELD_STR, AT(text)}}},
    [EVENT_EXECUTE] = {"ExecuteEvent",
                       {{"ExecuteHost", FIELD_STR, AT(host)}, {"SlotName", FIELD_STR, AT(slot)}}},
    [EVENT_EVICTED] = {"JobEvictedEvent",
                       {{"Reason", FIELD_STR, AT(text)},
                        {"ReasonCode", FIELD_INT, AT(code)},
                        {"ReasonSubCode", FIELD_INT, AT(subcode)},
                        {"TerminatedAndRequeued", FIELD_BOOL, AT(requeued)},
                        {"RunRemoteUsage", FIELD_CPU_TIME, AT(run_cpu)}}},
    [EVENT_TERMINATED] = {"JobTerminatedEvent",
                          {{"RunRemoteUsage", FIELD_CPU_TIME, AT(run_cpu)},
                           {"TotalRemoteUsage", FIELD_CPU_TIME, AT(total_cpu)}}},
    [EVENT_IMAGE_SIZE] = {"JobImageSizeEvent",
                          {{"Size", FIELD_AMOUNT, AT(image_kib)},
                           {"MemoryUsage", FIELD_AMOUNT, AT(memory_mib)},
                           {"ResidentSetSize", FIELD_AMOUNT, AT(rss_kib)}}},
    [EVENT_SHADOW_EXCEPTION] = {"ShadowExceptionEvent", {{"Message", FIELD_STR, AT(text)}}},
    [EVENT_GENERIC] = {"GenericEvent", {{"Info", FIELD_STR, AT(text)}}},
    [EVENT_ABORTED] = {"JobAbortedEvent", {{"Reason", FIELD_STR, AT(text)}}},
    [EVENT_SUSPENDED] = {"JobSuspendedEvent", {{"NumberOfPIDs", FIELD_INT, AT(process_count)}}},
    [EVENT_UNSUSPENDED] = {"JobUnsuspendedEvent"},
    [EVENT_HELD] = {"JobHeldEvent",
                    {{"HoldReason", FIELD_STR, AT(text)},
                     {"HoldReasonCode", FIELD_INT, AT(code)},
                     {"HoldReasonSubCode", FIELD_INT, AT(subcode)}}},
    [EVENT_RELEASED] = {"JobReleaseEvent", {{"Reason", FIELD_STR, AT(text)}}},
    [EVENT_POST_SCRIPT] = {"PostScriptTerminatedEvent", {{"DAGNodeName", FIELD_STR, AT(dag_node)}}},
    [EVENT_REMOTE_ERROR] = {"RemoteErrorEvent",
                            {{"ExecuteHost", FIELD_STR, AT(slot)},
                             {"ErrorMsg", FIELD_STR, AT(text)},
                             {"HoldReasonCode", FIELD_INT, AT(code)},
                             {"HoldReasonSubCode", FIELD_INT, AT(subcode)}}},
    [EVENT_ATTRIBUTE_UPDATE] = {"AttributeUpdateEvent",
                                {{"Attribute", FIELD_STR, AT(attribute)},
                                 {"PriorValue", FIELD_STR, AT(old_value)},
                                 {"Value", FIELD_STR, AT(new_value)}}},
    [EVENT_PRE_SKIP] = {"PreSkipEvent", {{"SkipEventLogNotes", FIELD_DAG_NOTE, AT(dag_node)}}},
    [EVENT_AD_INFORMATION] = {"JobAdInformationEvent",
                              {{"TriggerEventTypeNumber", FIELD_INT, AT(code)}}},
    [EVENT_CLUSTER_SUBMIT] = {"ClusterSubmitEvent", {{"SubmitHost", FIELD_STR, AT(host)}}},
    [EVENT_CLUSTER_REMOVE] = {"ClusterRemoveEvent", {{"NextProcId", FIELD_INT, AT(process_count)}}},
    [EVENT_DATAFLOW_SKIPPED] = {"DataflowJobSkippedEvent"},
};

const RecordLayout *record_layout(EventKind kind)
{
    return (size_t)kind < COUNT_OF(layouts) && layouts[kind].my_type ? &layouts[kind] : NULL;
}
