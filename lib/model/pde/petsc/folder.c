/* Where the build tree's own programs find the module. No installed file contains this. */
const char fq_petsc_folder[] = FOLDER;
