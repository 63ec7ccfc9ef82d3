#include "gst/base/lifecycle.h"

#include "gst/base/launcher.h"
#include "gst/base/messages.h"
#include "gst/base/properties.h"

static void stop(GstElement *element, const SpfLifeCycle *life_cycle)
{
    life_cycle->stop(element);
    spf_properties_forget(element);
}

GstStateChangeReturn spf_change_state(GstElement *element, GstStateChange transition,
                                      GstElementClass *parent_class, const SpfLifeCycle *life_cycle)
{
    GError *error = NULL;
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !life_cycle->start(element, &error)) {
        stop(element, life_cycle);
        spf_post_error(element, error);
        return GST_STATE_CHANGE_FAILURE;
    }
    const GstStateChangeReturn result = parent_class->change_state(element, transition);
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
        stop(element, life_cycle);
    if (transition == GST_STATE_CHANGE_READY_TO_NULL)
        spf_launcher_conclude();
    return result;
}
