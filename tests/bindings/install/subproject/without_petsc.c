/* Succeeds if asking for the part that was left out says what to install. */
#include <fdnnuq.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  fdnnuq_model *model;
  fdnnuq_status status = fdnnuq_diffusion_reaction_create(&model, NULL);
  puts(fdnnuq_last_error());
  return status != FDNNUQ_ERROR_UNAVAILABLE || !strstr(fdnnuq_last_error(), "Install PETSc");
}
