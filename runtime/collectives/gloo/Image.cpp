// Puts the plug-in's file into every binary, so that there is nothing to copy beside it.
asm(".pushsection .rodata.trainc_gloo_plugin, \"a\"\n"
    ".globl trainc_gloo_plugin_start, trainc_gloo_plugin_end\n"
    "trainc_gloo_plugin_start:\n"
    ".incbin \"" TRAINC_GLOO_PLUGIN "\"\n"
    "trainc_gloo_plugin_end:\n"
    ".popsection");
