/* What a job runs within: a container, or a JVM. The commands themselves are plain ones. */
#include "base/url.h"
#include "submit/steps.h"
#include "sys/path.h"

/* One that is not transferred may be among the inputs, or only where the job runs. */
static void check_image(Draft *draft, size_t id, Str image)
{
    if (!draft->facts.checks_files || url_scheme(image).len || strstr(image.ptr, "$$(") ||
        str_starts_with(image, STR("/cvmfs/")) ||
        !draft_bool(draft, draft_command_id("transfer_container"), true))
        return;
    const char *path = path_join(draft->arena, draft->facts.iwd, image.ptr);
    int error = probe_readable(&draft->probe, path);
    if (error)
        draft_fail(draft, id, "cannot read %s: %s%s", path, strerror(error),
                   strchr(image.ptr, ':') ? "; an image in a registry begins with docker://" : "");
}

static const Name *kind_of_image(Str image)
{
    if (str_starts_with(image, STR("docker:")))
        return NAME("WantDockerImage");
    return str_ends_with(image, STR(".sif")) ? NAME("WantSIF") : NAME("WantSandboxImage");
}

void step_container(Draft *draft, size_t id __attribute__((unused)))
{
    size_t image_id = draft_command_id("container_image"),
           mounts_id = draft_command_id("mount_under_scratch");
    if (!draft->facts.in_container) {
        if (draft_text(draft, mounts_id).len && !ad_has(draft->forced, "SingularityImage"))
            draft_refuse(draft, mounts_id, "mount folders for a job that is in no container");
        return;
    }
    Str image = arena_str(draft->arena, text_unquoted(draft_text(draft, image_id)));
    size_t docker_id = draft_command_id("docker_image");
    bool has_docker_image = draft_text(draft, docker_id).len > 0;
    if (draft->facts.universe != UNIVERSE_VANILLA)
        draft_fail(draft, image.len ? image_id : docker_id, "this universe has no containers");
    else if (image.len && has_docker_image)
        draft_fail(draft, image_id, "it cannot be used with docker_image");
    else if (!image.len && !has_docker_image)
        draft_fail(draft, draft_gives(draft, image_id) ? image_id : docker_id, "it is empty");
    if (has_docker_image && ad_has(draft->ad, "WantContainer"))
        draft_put(draft, NAME("WantDockerImage"), value_bool(true));
    if (!image.len)
        return;
    check_image(draft, image_id, image);
    draft_put(draft, kind_of_image(image), value_bool(true));
}

void step_java(Draft *draft, size_t id)
{
    if (draft->facts.universe == UNIVERSE_JAVA && !draft->facts.arguments.count)
        draft_fail(draft, CMD_UNIVERSE, "the first of the job's arguments must be its main class");
    if (draft_text(draft, id).len)
        step_words(draft, id, NAME("JavaVMArguments"), NAME("JavaVMArgs"), &(StrVec){0});
}
